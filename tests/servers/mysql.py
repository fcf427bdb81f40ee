"""MariaDB and MySQL."""

import time
from typing import Any

import pymysql  # type: ignore[import]
from rig import run
from rig.programs import SERVERS

from .clients import Request
from .stage import Scene, cases_of, once_ready

MYSQLD = SERVERS / "mysql/bin/mysqld"
case, mysql_case = cases_of("MariaDB 10.11", "mariadbd"), cases_of("MySQL 9", MYSQLD)
ROWS = 4096


class Server:
    """Its settings are in an option file, and each row of `wide` has a quarter of a page."""

    def __init__(self, scene: Scene, program: object = "mariadbd", **settings: object) -> None:
        self.scene, self.socket = scene, scene.elsewhere / "mysql.sock"
        settings = dict(user="root", datadir=scene.path / "db", socket=self.socket, skip_networking=1, innodb_buffer_pool_size="256M",
                        innodb_flush_method="O_DIRECT", log_error=scene.elsewhere / "server.log", **settings)
        options = scene.elsewhere / "my.cnf"
        options.write_text("[mysqld]\nloose-mysqlx=0\n" + "".join(f"{name} = {value}\n" for name, value in settings.items()))
        if program == "mariadbd":
            run("mariadb-install-db", f"--defaults-file={options}", "--skip-test-db", "--auth-root-authentication-method=normal")
        else:
            run(program, f"--defaults-file={options}", "--initialize-insecure")
        scene.spawn(program, f"--defaults-file={options}")
        self.sql = once_ready(self.connect, pymysql.OperationalError).execute
        self.sql("CREATE DATABASE shop")
        self.sql("CREATE TABLE shop.wide (id int PRIMARY KEY, pad varbinary(4000))")
        for first in range(0, 4 * ROWS, 256):
            self.sql("INSERT INTO shop.wide VALUES " + ",".join(f"({row}, repeat('x', 3500))" for row in range(first, first + 256)))
        if scene.line:
            self.sql(scene.line)

    def connect(self) -> Any:
        connection = pymysql.connect(unix_socket=str(self.socket), user="root", autocommit=True)
        self.scene.undo.callback(connection.close)
        return connection.cursor()

    def writers(self, rows: int = 1) -> list[Request]:
        def writer(cursor: Any) -> Request:
            def update(number: int) -> None:
                # Far apart, so that each dirties a page, and no two clients want one row.
                chosen = ",".join(str((number * rows + row) * 1237 % (4 * ROWS)) for row in range(rows))
                cursor.execute(f"UPDATE shop.wide SET pad = repeat(sha2('{number}', 256), 54) WHERE id IN ({chosen})")

            return update

        return [writer(self.connect()) for _ in range(4)]


@case("mysql.redo_log", "page flushing", in_ci=True)
def small_redo_log(scene: Scene) -> None:
    """A redo log of 8 MiB fills up"""
    server = Server(scene, innodb_log_file_size="8M", innodb_log_buffer_size="2M", innodb_flush_log_at_trx_commit=2)
    scene.measure(server.writers(4), per_s=200, seconds=8)


@mysql_case("mysql.redo_log", "page flushing", in_ci=True)
def small_redo_capacity(scene: Scene) -> None:
    """A redo log of 8 MiB fills up"""
    server = Server(scene, MYSQLD, innodb_redo_log_capacity="8M", innodb_flush_log_at_trx_commit=2, disable_log_bin=1)
    scene.measure(server.writers(4), per_s=200, seconds=8, mib_per_s=12)


@case("mysql.max_binlog_size", "binary log rotation")
def binlog_rotation(scene: Scene) -> None:
    """A binary log of 32 MiB is rotated"""
    server = Server(scene, log_bin="binlog", binlog_format="ROW", max_binlog_size="32M", innodb_log_file_size="256M", innodb_flush_log_at_trx_commit=2)
    server.sql("FLUSH BINARY LOGS")
    scene.measure(server.writers(4), per_s=200, seconds=8)


@case()
def harmless_flushing(scene: Scene) -> None:
    """60 MiB of pages are flushed in the background"""
    server = Server(scene, innodb_log_file_size="256M", innodb_flush_log_at_trx_commit=2, innodb_io_capacity=1000)

    def flush() -> None:
        server.sql("SET GLOBAL innodb_max_dirty_pages_pct = 0")
        time.sleep(3)

    cursor = server.connect()
    scene.measure([lambda number: cursor.execute(f"SELECT id FROM shop.wide WHERE id = {number}")], flush)
