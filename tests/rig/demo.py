"""What scripts/demo shows."""

import subprocess

from .disk import SlowDisk
from .programs import WBTRACE

STEPS = {
    "none": "A checkpoint writes 100 MiB and then calls fsync, while clients commit 200 times a second.",
    "bounded": "The same load, with the checkpoint's writes paced by sync_file_range.",
}


def main() -> None:
    with SlowDisk() as disk:
        for pacing, story in STEPS.items():
            arguments = ["run", "--path", str(disk.path), "--pacing", pacing, "--duration", "20s"]
            print(f"\n# {story}\n$ wbtrace {' '.join(arguments)}", flush=True)
            subprocess.run([str(WBTRACE), *arguments], check=True)
    print(f"\n# Now your own database:\n$ sudo {WBTRACE} record --path /var/lib/postgresql")


if __name__ == "__main__":
    main()
