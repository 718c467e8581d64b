#!/bin/bash
# Runs a command beside a one-node Slurm cluster and an `mlflow server` on PostgreSQL.
#
#   scripts/cluster.sh .venv/bin/qexp study=smoke hydra/launcher=submitit_slurm
#
# Needs root and Debian's slurmctld slurmd slurm-client munge postgresql iproute2. Everything runs in
# namespaces of its own: the network has only loopback, and no process outlives the command.
# The command gets SLURM_CONF, the server as MLFLOW_TRACKING_URI and SERVER_URI, and an empty database as POSTGRES_URI.
set -euo pipefail

if [ "${1:-}" != --inside ]; then
    [ $# -gt 0 ] || { echo "usage: $0 COMMAND [ARGUMENT ...]" >&2; exit 2; }
    [ "$(id -u)" = 0 ] || { echo "$0 needs root." >&2; exit 2; }
    state=$(mktemp -d)
    trap 'kill -KILL $(jobs -p) 2>/dev/null || true; wait; rm -rf "$state"' EXIT
    trap 'exit 130' INT TERM
    unshare --net --ipc --pid --mount-proc --kill-child "$0" --inside "$state" "$@" <&0 &
    wait $!
    exit
fi

state=$2
shift 2
PATH=$(cd "$(dirname "$0")/.." && pwd)/.venv/bin:$PATH:/usr/sbin:$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -1)
for program in ip munged slurmctld slurmd sbatch initdb mlflow; do
    command -v $program >/dev/null || { echo "$0 needs $program: see the top of this script." >&2; exit 2; }
done

await() {
    for _ in $(seq 600); do
        eval "$1" >/dev/null 2>&1 && return
        sleep 0.2
    done
    echo "$0 gave up waiting for: $1" >&2
    tail -n 20 "$state"/*.log >&2
    exit 1
}

mount -t tmpfs tmpfs /dev/shm # a killed PostgreSQL leaves its shared memory there
ip link set lo up
ip address add 127.0.0.2/8 dev lo # Slurm resolves no address while 127.0.0.1 is the only one
unset http_proxy HTTP_PROXY https_proxy HTTPS_PROXY
chmod 755 "$state"

mkdir "$state"/{slurmctld,slurmd}
export SLURM_CONF=$state/slurm.conf
cat >"$SLURM_CONF" <<CONF
ClusterName=qexp
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$state/munge.socket
StateSaveLocation=$state/slurmctld
SlurmdSpoolDir=$state/slurmd
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
KillWait=2
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName=node NodeHostname=$(hostname -s) NodeAddr=127.0.0.1 CPUs=2 RealMemory=16000
PartitionName=main Nodes=node Default=YES
CONF
install -m 600 <(head -c 128 /dev/urandom) "$state/munge.key"
munged -F -f --key-file "$state/munge.key" --socket "$state/munge.socket" --pid-file "$state/munge.pid" \
    --seed-file "$state/munge.seed" >"$state/munge.log" 2>&1 &
await 'munge -n --socket "$state/munge.socket"'
slurmctld -D >"$state/slurmctld.log" 2>&1 &
slurmd -D -N node >"$state/slurmd.log" 2>&1 &

# The password has characters that a URI must quote, as real ones do.
install -d -o postgres "$state/postgres"
install -m 600 -o postgres <(echo 'p@ss/w0rd:#%x') "$state/password"
as_postgres() { (cd / && exec setpriv --reuid postgres --regid postgres --clear-groups "$@"); }
as_postgres initdb -D "$state/postgres" -U qexp --pwfile "$state/password" -A scram-sha-256 -E UTF8 --no-locale \
    --no-sync >"$state/postgres.log"
as_postgres postgres -D "$state/postgres" -h 127.0.0.1 -k "" -F >>"$state/postgres.log" 2>&1 &
await 'PGPASSWORD=$(cat "$state/password") createdb -h 127.0.0.1 -U qexp direct'
postgres=postgresql+psycopg2://qexp:p%40ss%2Fw0rd%3A%23%25x@127.0.0.1
export POSTGRES_URI=$postgres/direct

export MLFLOW_DISABLE_TELEMETRY=true MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false MLFLOW_MODEL_CATALOG_URI=
(cd "$state" && MLFLOW_BACKEND_STORE_URI=$postgres/postgres exec mlflow server --host 127.0.0.1 --port 5000 --workers 1 \
    --artifacts-destination "$state/artifacts") >"$state/mlflow.log" 2>&1 &
export SERVER_URI=http://127.0.0.1:5000
export MLFLOW_TRACKING_URI=$SERVER_URI
await 'sinfo --noheader --format=%t | grep -x idle'
await "python -c 'import urllib.request as web; web.urlopen(\"$MLFLOW_TRACKING_URI/health\")'"

env --default-signal=INT,QUIT "$@" # bash ignores these in what it starts with &
