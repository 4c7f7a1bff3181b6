#!/usr/bin/env bash
# Usage: fleet.bash HOSTNAME...
# Runs lttng-relayd and some hosts, on a network of their own, until all hosts are done.
#
# Host N has its own network, name, boot id, pids and session daemon. In the folder N, it runs
# ./job under `weft record`, and leaves what that said and its status there. The relay writes to
# ./relay, and is killed once ./kill-relay exists.
set -euo pipefail

await() {
	local deadline=$((SECONDS + 90))

	until "$@"; do
		((SECONDS < deadline)) || return 1
		sleep 0.02
	done
}

relay_listens() {
	[[ $(ss -Hltn | wc -l) == 3 ]]
}

# Descriptor 7 is the relay's network.
run_host() {
	local number=$1 status=0

	cd "$number"
	hostname "$2"
	cat /proc/sys/kernel/random/uuid >boot-id
	mount --bind boot-id /proc/sys/kernel/random/boot_id
	mount -t tmpfs tmpfs /dev/shm
	ip link add eth0 type veth peer name "host$number" netns /proc/self/fd/7
	ip address add "10.0.$number.2/24" dev eth0
	ip link set eth0 up
	ip link set lo up
	nsenter --net=/proc/self/fd/7 sh -ec \
		"ip address add 10.0.$number.1/24 dev host$number; ip link set host$number up"
	exec 7<&-
	export LTTNG_HOME=/dev/shm HOME=/dev/shm
	lttng-sessiond --daemonize --no-kernel
	# shellcheck disable=SC2086
	weft record --url "net://10.0.$number.1" ${RECORD_FLAGS:-} -- ./job 2>said || status=$?
	echo "$status" >status
}

run_fleet() {
	local number=0 hosts=() name relay

	ip link set lo up
	if [[ ! -e kill-relay ]]; then
		LTTNG_HOME=$PWD lttng-relayd --output="$PWD/relay" 2>relay-said &
		relay=$!
		await relay_listens
		(await test -e kill-relay && kill -KILL "$relay") &
	fi
	exec 7</proc/self/ns/net
	for name in "$@"; do
		number=$((number + 1))
		unshare --net --uts --pid --fork --mount-proc bash "$0" --host "$number" "$name" &
		hosts+=($!)
	done
	for host in "${hosts[@]}"; do
		wait "$host"
	done
}

# With capabilities, yet not as root, whose daemon would be the machine's. Whatever is left ends
# with the pid namespace.
case $1 in
--host) run_host "${@:2}" ;;
--fleet) run_fleet "${@:2}" ;;
*) exec unshare --map-current-user --keep-caps --net --pid --fork --kill-child --mount-proc \
	bash "$0" --fleet "$@" ;;
esac
