"""A throwaway PostgreSQL server that listens on a Unix socket only."""

import os
import shutil
import tempfile
from pathlib import Path

from .disk import Resource
from .programs import SERVERS, run

USER = "postgres"


def bindir_of(version: int | None) -> Path:
    """18 is the build without probes that scripts/fetch-servers makes. None is the distribution's newest."""
    if version == 18:
        return Path(os.environ.get("WBTRACE_POSTGRES_18", SERVERS / "postgres-18"), "bin")
    packaged = Path("/usr/lib/postgresql")
    return packaged / str(version or max((path.parts[-3] for path in packaged.glob("*/bin/initdb")), key=float)) / "bin"


class Postgres(Resource):
    """Runs in `parent`/pgdata (`data`) with these settings, logging to `log` on another disk. With a `primary` it is its standby."""

    def __init__(self, parent: Path, primary: "Postgres | None" = None, version: int | None = None, **settings: object) -> None:
        self.primary = primary
        self.data = parent / "pgdata"
        self.settings = settings
        self.version = version
        self.bindir = bindir_of(version)

    def set_up(self) -> None:
        self.socket = Path(self.undo.enter_context(tempfile.TemporaryDirectory(prefix="wbtrace-pg-")))
        shutil.chown(self.socket, USER)
        self.log = self.socket / "server.log"
        if self.primary:
            self.as_owner("pg_basebackup", "-h", self.primary.socket, "-c", "fast", "-R", "-D", self.data, "--waldir", self.socket / "wal")
        else:
            self.as_owner("initdb", "--no-sync", "--auth=trust", "--locale=C", "-D", self.data)
        settings = {"listen_addresses": "", "unix_socket_directories": self.socket, **self.settings}
        with (self.data / "postgresql.conf").open("a") as conf:
            conf.writelines(f"{name} = '{value}'\n" for name, value in settings.items())
        self.control("start")
        self.undo.callback(self.control, "stop", "-m", "immediate")

    def control(self, *words: str) -> None:
        self.as_owner("pg_ctl", *words, "--wait", "-D", self.data, "-l", self.log)

    def as_owner(self, program: str, *arguments: object) -> None:
        run(self.bindir / program, *arguments, user=USER, group=USER, extra_groups=[], cwd="/",
            env={"PATH": os.environ["PATH"]})

    def command(self, program: str, *arguments: object) -> list[str]:
        """The command line of a client (psql, pgbench) that connects to this server."""
        return [str(word) for word in (self.bindir / program, "-h", self.socket, "-U", USER, *arguments, "postgres")]

    def sql(self, statement: str) -> str:
        return run(*self.command("psql", "-XAtq", "-c", statement)).stdout.strip()
