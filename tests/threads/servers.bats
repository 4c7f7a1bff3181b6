#!/usr/bin/env bats
# Real programs, as Debian ships them. The clients of each database all update one row and keep it
# for a while, so nearly all of their latency is waiting for the row.

load ../helpers/base
load ../helpers/threads

CLIENTS=6
TRANSACTIONS=6

# A socket's path must be short.
setup() {
	enter_test
	SOCKETS=$(mktemp -d "$LTTNG_HOME/sockets.XXXXXX")
}

# run_clients SQL COMMAND...: each client runs the transaction repeatedly, and writes to client.N.
run_clients() {
	local client pids=()

	for ((client = 0; client < CLIENTS; client++)); do
		yes "$1" | head -n $TRANSACTIONS | "${@:2}" >"client.$client" 3>&- &
		pids+=($!)
	done
	for client in "${pids[@]}"; do
		wait "$client"
	done
}

@test "MariaDB: the clients' latency is explained under dispatch_command, row locks first" {
	mkdir data
	client=(mariadb --no-defaults --socket="$SOCKETS/socket")
	in_background weft record -- /usr/sbin/mariadbd --no-defaults --datadir="$PWD/data" \
		--tmpdir="$PWD" --socket="$SOCKETS/socket" --pid-file="$PWD/pid" --log-error="$PWD/log" \
		--skip-networking --skip-grant-tables --innodb-log-file-size=8M
	# On a busy disk these statements are slow too, so their times are a part of the latency.
	wait_until "${client[@]}" -vvv -e 'CREATE DATABASE bank' >client.database
	kill_afterwards "$(<pid)"
	"${client[@]}" -vvv bank -e 'CREATE TABLE account (id INT PRIMARY KEY, balance INT);
		INSERT INTO account VALUES (1, 0)' >client.table

	run_clients 'BEGIN; UPDATE account SET balance = balance + 1 WHERE id = 1; DO SLEEP(0.04); COMMIT;' \
		"${client[@]}" -vvv bank

	assert_equal "$("${client[@]}" -N bank -e 'SELECT balance FROM account')" $((CLIENTS * TRANSACTIONS))
	kill "$(<pid)"
	assert_exits "$PID" 0
	latency=$(sed -n 's/^Query OK.*(\(.*\) sec)$/\1/p' client.* | jq -s 'add * 1e9')
	assert_times "(.wall_ns | near($latency; 0.1)) and (.pools | length) == 1
		and (.pools[0].stacks[0] | .kind == \"condition\" and .time_ns > 0.6 * $latency
			and has_frame(\"mysql_update\") and any(.wakers[0]; has_frame(\"ha_commit_trans\")))" \
		--under=dispatch_command
	# The server's many background threads wait for longer, but they are idle.
	assert_times 'adds_up and .unexplained_ns <= 0.05 * .wall_ns and .idle_ns > .blocked_ns
		and ([.pools[].stacks[] | select(.state != "idle")] | max_by(.time_ns) | has_frame("dispatch_command"))'
}

@test "PostgreSQL: the clients' latency is explained under PortalRun, across processes" {
	bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | tail -n 1)
	client=("$bin/psql" --no-psqlrc --host="$SOCKETS" --username=tester --dbname=postgres -At)
	"$bin/initdb" --no-sync --no-locale --auth=trust --username=tester data >/dev/null
	in_background weft record -- "$bin/postgres" -D data -k "$SOCKETS" -c listen_addresses= -c fsync=off
	wait_until "${client[@]}" -c 'CREATE TABLE account AS SELECT 0 AS balance'
	server=$(head -n 1 data/postmaster.pid)
	kill_afterwards "$server"

	run_clients 'BEGIN; UPDATE account SET balance = balance + 1; SELECT pg_sleep(0.04); COMMIT;' \
		"${client[@]}" -c '\timing on' -f -

	assert_equal "$("${client[@]}" -c 'SELECT balance FROM account')" $((CLIENTS * TRANSACTIONS))
	kill -INT "$server"
	assert_exits "$PID" 0
	latency=$(sed -n 's/^Time: \([0-9.]*\) ms.*/\1/p' client.* | jq -s 'add * 1e6')
	assert_times "(.wall_ns | near($latency; 0.1)) and (.processes | length) >= $CLIENTS
		and time_in(\"blocked\"; \"ProcSleep\") > 0.6 * $latency" --under=PortalRun
	# A backend waits for its client and for a row in the same function. Two background processes
	# wait only once, which is idle unless a busy machine makes their start or their exit slow.
	assert_times "adds_up and time_in(\"blocked\"; \"ProcSleep\") > 0.6 * $latency
		and any((\"CheckpointerMain\", \"ApplyLauncherMain\") as \$main
			| time_in(\"idle\"; \$main) > time_in(\"blocked\"; \$main); .)"
	run -0 weft report threads
	assert_line --regexp '^PROCESSES +pid +wall '
}

@test "python3: waiting for the GIL is not idle, although it is the threads' only wait" {
	weft record -- /usr/bin/python3 "$TESTS/programs/gil.py" >clock

	assert_times "adds_up and (.pools[0] | .thread_count == 4 and .idle_ns == 0
		and .blocked_ns > 0.9 * $(measured clock blocked)
		and .blocked_by_kind.condition > 0.8 * .blocked_ns
		and any(.stacks[] | select(.kind == \"condition\").wakers[]; has_frame(\"_PyEval_EvalFrameDefault\")))"
}
