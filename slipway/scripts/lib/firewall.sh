# Reads iptables-save, and prints what `iptables-restore --noflush` needs to take out the cluster's rules and no other.
# Arguments: the names of the cluster's CNI networks, then the chains that the machine had before, each with spaces.
# Podman and nerdctl make CNI- chains too, so those count only where a rule names one of these networks.
cluster_rules_removal() {
  awk -v networks="$1" -v earlier="$2" '
    function chain_of(rule, words) { split(rule, words, " "); return words[2] }
    function target_of(rule, words, n) {
      for (n = split(rule, words, " "); n > 1; n--) if (words[n - 1] ~ /^-[jg]$/) return words[n]
    }
    function is_marked(rule, n) {
      for (n in names) if (index(rule, "name: \\\"" names[n] "\\\" id: ")) return 1
      return index(rule, " --comment \"cali:")
    }
    function take(chain) { if (chain in chains && !index(" " earlier " ", " " chain " ")) ours[chain] = 1 }
    function others_use_host_ports(n, chain) {
      for (n = 1; n <= count; n++) {
        chain = chain_of(rules[n])
        if (chain in ours || is_marked(rules[n])) continue
        if (chain == "CNI-HOSTPORT-DNAT" || target_of(rules[n]) == "CNI-HOSTPORT-SETMARK") return 1
      }
    }
    BEGIN { split(networks, names, " ") }
    /^\*/ { table = $0; count = 0; split("", chains); split("", ours) }
    /^:/ { chains[substr($1, 2)] = 1 }
    /^:((SLIPWAY-)?KUBE|FLANNEL|cali)-/ { take(substr($1, 2)) }
    /^-A / { rules[++count] = $0; if (is_marked($0) && target_of($0) ~ /^CNI-([DS]N-)?[0-9a-f]+$/) take(target_of($0)) }
    /^COMMIT/ {
      if (!others_use_host_ports()) { take("CNI-HOSTPORT-DNAT"); take("CNI-HOSTPORT-SETMARK"); take("CNI-HOSTPORT-MASQ") }
      print table
      for (n = 1; n <= count; n++) {
        if (chain_of(rules[n]) in ours) continue
        if (is_marked(rules[n]) || target_of(rules[n]) in ours) print "-D" substr(rules[n], 3)
      }
      for (chain in ours) print "-F", chain
      for (chain in ours) print "-X", chain
      print "COMMIT"
    }'
}
