"""The installed product: the .deb, `cmake --install`, and what comes with them."""

import json
import re
import shlex

import pytest
from rig import BUILD, ROOT, SlowDisk, run, wbtrace


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder, cwd=folder)
    [deb] = folder.glob("wbtrace_*.deb")
    return deb


@pytest.fixture(scope="module")
def usr(package):
    run("dpkg", "--extract", package, package.parent / "root")
    return package.parent / "root/usr"


@pytest.fixture(scope="module")
def options():
    """Each command's long options."""
    commands = re.findall(r"(?m)^  (\w+) ", wbtrace("--help").stdout.partition("Subcommands:")[2].partition("\n\n")[0])
    labels = {name: re.findall(r"(?m)^  (-\S+)", wbtrace(name, "--help").stdout) for name in commands}
    assert "record" in labels and all(labels.values())
    return {name: set(re.findall(r"--[\w-]+", " ".join(found))) for name, found in labels.items()}


def files_in(folder):
    return {file.relative_to(folder) for file in folder.rglob("*") if file.is_file()}


def test_the_package_names_its_libraries_and_version(package):
    assert "libbpf" in run("dpkg", "--field", package, "Depends").stdout
    assert run("dpkg", "--field", package, "Version").stdout.strip() == wbtrace("--version").stdout.split()[1]


def test_cmake_installs_what_the_package_holds(usr, tmp_path):
    run("cmake", "--install", BUILD, "--prefix", tmp_path)
    assert files_in(tmp_path) == files_in(usr) != set()


@pytest.mark.root
def test_the_installed_program_does_its_job_with_the_checkout_hidden(usr, tmp_path):
    hide = 'mount -t tmpfs none "$1"; mount -t tmpfs none "$0"; shift; exec "$@"'

    def installed(*words):
        return run("unshare", "--mount", "sh", "-ec", hide, ROOT, BUILD, usr / "bin/wbtrace", *words, cwd=tmp_path)

    with SlowDisk(flush_us=50_000) as disk:
        writer = ["dd", "if=/dev/zero", f"of={disk.path}/file", "count=1", "conv=fsync"]
        installed("record", "--path", disk.path, "-o", "trace.wbt", "--", *writer)
    stalls = json.loads(installed("report", "trace.wbt", "--format", "json").stdout)["stalls"]
    assert ("dd", "fsync") in {(stall["comm"], stall["call"]) for stall in stalls}
    assert "Dygraph" in installed("report", "trace.wbt", "--format", "html").stdout


def test_the_man_page_has_every_option(usr, options):
    shown = run("env", "MANWIDTH=400", "man", "--warnings", "--local-file", usr / "share/man/man1/wbtrace.1")
    assert shown.stderr == ""
    sections = dict(re.findall(r"(?ms)^   wbtrace (\w+) \[OPTIONS\](.*?)(?=^ {0,3}\S)", shown.stdout))
    assert sections.keys() == options.keys()
    for command, names in options.items():
        assert set(re.findall(r"--[\w-]+", sections[command])) >= names - {"--help"}


def test_bash_completes_commands_options_and_choices(usr, options):
    def completions(*words):
        script = f"""source {usr}/share/bash-completion/completions/wbtrace
            COMP_WORDS=(wbtrace {shlex.join(words)}) COMP_CWORD={len(words)}
            _wbtrace wbtrace "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"
            echo "${{COMPREPLY[@]}}" """
        return set(run("bash", "-c", script).stdout.split())

    assert completions("sy") == {"syncbench"}
    assert completions("syncbench", "--format", "") == {"text", "json", "pg_test_fsync"}
    assert completions("record", "--", "ls", "--") == set()
    for command, names in options.items():
        assert completions(command, "--") == names


def test_the_zsh_completion_parses(usr):
    run("zsh", "-n", usr / "share/zsh/vendor-completions/_wbtrace")


def test_systemd_accepts_the_unit(usr, tmp_path):
    unit = tmp_path / "wbtrace-watch.service"
    text = (usr / "lib/systemd/system" / unit.name).read_text()
    unit.write_text(text.replace("ExecStart=wbtrace", f"ExecStart={usr}/bin/wbtrace"))
    assert unit.name not in run("systemd-analyze", "verify", "--man=no", unit).stderr


def test_each_alert_fires_on_its_fault_only():
    run("promtool", "check", "rules", ROOT / "packaging/alerts.yml")
    run("promtool", "test", "rules", ROOT / "tests/data/alerts_test.yml")
