"""Older verifiers see the programs for a server's sessions only when there is a server."""

import pytest
from accuracy.guests import KERNELS, kernel_path, run_in_guest
from rig import report_of
from rig.postgres import bindir_of
from rig.postgres_versions import needs

IN_GUEST = """
chown postgres /mnt; cd /mnt
export PGHOST=/mnt PGUSER=postgres
owner() { setpriv --reuid postgres --regid postgres --clear-groups "$@"; }
owner initdb -N -A trust --locale=C data >/dev/null
owner pg_ctl -D data -l log -w -t 300 -o "-k /mnt -c listen_addresses=''" start
psql -qc 'CREATE TABLE one AS SELECT 1 n'
work() {
    psql -qc 'UPDATE one SET n = 2; SELECT pg_sleep(5)' &
    until psql -Atc 'SELECT wait_event FROM pg_stat_activity' | grep -q PgSleep; do :; done
    psql -qc 'UPDATE one SET n = 3'
}
export -f work
"$0" record --postgres data --no-psql -o "$OUT/run.wbt" -- bash -ec work
"""


@pytest.mark.skipif(not all(kernel_path(name).exists() for name in KERNELS), reason="needs scripts/fetch-kernels")
@pytest.mark.parametrize("kernel, version", [pytest.param(kernel, version, marks=needs(version)) for kernel, version in zip(KERNELS, (18, 15))])
def test_a_lock_queue_is_followed(kernel, version, tmp_path):
    run_in_guest(kernel, tmp_path, f"PATH={bindir_of(version)}:$PATH" + IN_GUEST, "--memory", 2048)
    rows = [row for incident in report_of(tmp_path / "run.wbt")["incidents"] for row in incident["held_up"]]
    assert [(row["session"]["query"], row["behind"]["session"]["query"]) for row in rows if row["lock"] == "Lock:transactionid"] == [
        ("UPDATE one SET n = ?", "UPDATE one SET n = ?; SELECT pg_sleep(?)")]
