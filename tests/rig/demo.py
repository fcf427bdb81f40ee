"""What scripts/demo shows."""

import subprocess

from .disk import SlowDisk
from .programs import WBTRACE

STEPS = {
    "none": "A checkpoint writes 100 MiB and then calls fsync, while clients commit 200 times a second.",
    "bounded": "The same load with that advice: the checkpoint's writes are paced by sync_file_range.",
}


def main() -> None:
    with SlowDisk() as disk:
        for pacing, story in STEPS.items():
            arguments = ["run", "--path", str(disk.path), "--pacing", pacing, "--duration", "20s", "--summary"]
            print(f"\n# {story}\n$ wbtrace {' '.join(arguments)}", flush=True)
            subprocess.run([str(WBTRACE), *arguments], check=True)
    print(f"\n# Now your own database:\n$ sudo {WBTRACE} record --path /var/lib/postgresql -o stall.wbt"
          f"\n$ {WBTRACE} report stall.wbt --format html -o stall.html")


if __name__ == "__main__":
    main()
