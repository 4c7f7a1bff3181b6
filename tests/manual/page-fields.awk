# Reads weft-events(7) as text. Prints each event, and "EVENT FIELD TYPE" for each of its fields.

function add(name, type,    i) {
	if (type == "lock")
		for (i = 1; i <= parts; i++)
			add(name suffixes[i], types[i])
	else if (heading == "A lock") {
		suffixes[++parts] = substr(name, length("PREFIX") + 1)
		types[parts] = type
	} else if (heading == "weft:*")
		common[name " " type]
	else
		for (i = 1; i <= count; i++)
			print events[i], name, type
}

# A heading of events may take several lines.
/^       (A lock|(weft|lttng_ust_[a-z_]+):[a-z_*]+(, [a-z_:]+)*)$/ {
	if (NR > heading_line + 1)
		count = 0
	heading_line = NR
	heading = substr($0, 8)
	if (heading == "A lock" || heading == "weft:*")
		next
	gsub(/,/, "")
	for (i = 1; i <= NF; i++) {
		print events[++count] = $i
		if ($i ~ /^weft:/)
			for (field in common)
				print $i, field
	}
}

# As in "size, ptr (u64), result (s32)".
/^           [A-Za-z_]+(, [a-z_]+)* \([][a-z0-9]+\)(,.*\))?$/ {
	gsub(/,/, "")
	first = 1
	for (last = 1; last <= NF; last++) {
		if ($last !~ /^\(/)
			continue
		for (; first < last; first++)
			add($first, substr($last, 2, length($last) - 2))
		first++
	}
}
