# Reads CTF metadata. Of the wrappers' providers, it prints each event, "EVENT FIELD TYPE" for each
# field, and "NUMBER = LABEL" for each value of an enumeration.

/^};/ { event = "" }

/^\tname = "(weft|lttng_ust_(pthread|libc|cyg_profile|cyg_profile_fast)):/ {
	split($0, quoted, "\"")
	print event = quoted[2]
}

!event { next }

/^\t\t\t"/ {
	split($0, quoted, "\"")
	print $NF + 0, "=", quoted[2]
}

# The length of a sequence begins with two underscores. LTTng 2.16 puts none before "id".
/^\t\t.* _?[a-z][a-z_]*(\[.*\])?;$/ {
	type = $1 == "string" ? "string" : $1 == "}" ? "enum" : (/signed = (1|true)/ ? "s" : "u") ($5 + 0)
	is_array = sub(/\[.*/, "")
	gsub(/^_|;$/, "", $NF)
	print event, $NF, type (is_array ? "[]" : "")
}
