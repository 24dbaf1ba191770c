# The certificate that a kubelet serves. It uses these two files if it finds them when it starts.
kubelet_pki=/var/lib/kubelet/pki
authority=/etc/kubernetes/pki/ca

# On a control plane: prints a new key and its certificate, as one line. The node's name and address come from the
# stack and never from the node, and the certificate is no good for signing in.
issue_serving_certificate() {
  local name=$1 address=$2 names subject
  names=IP:$address
  [[ $name == kubernetes ]] || names+=,DNS:$name # Pods know the API server by that name.
  subject=system:node:$name
  openssl req -config /dev/null -x509 -CA "$authority.crt" -CAkey "$authority.key" -days 365 \
    -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -keyout - -subj "/O=system:nodes/CN=${subject:0:64}" \
    -addext "subjectAltName=$names" -addext basicConstraints=critical,CA:FALSE \
    -addext keyUsage=critical,digitalSignature -addext extendedKeyUsage=serverAuth \
    2> >(grep -v '^[-.+*]*$' >&2) | base64 -w 0
}

# With that line on stdin.
install_serving_certificate() {
  local issued
  issued=$(base64 --decode)
  mkdir -p "$kubelet_pki"
  (umask 077 && openssl pkey <<<"$issued" >"$kubelet_pki/key.new" && openssl x509 <<<"$issued" >"$kubelet_pki/crt.new")
  sync "$kubelet_pki"/{key,crt}.new
  mv "$kubelet_pki/key.new" "$kubelet_pki/kubelet.key"
  mv "$kubelet_pki/crt.new" "$kubelet_pki/kubelet.crt"
}

# has_serving_certificate ADDRESS
has_serving_certificate() {
  openssl verify -no-CApath -no-CAstore -CAfile "$authority.crt" -purpose sslserver -verify_ip "$1" \
    "$kubelet_pki/kubelet.crt" &>/dev/null &&
    [[ $(openssl x509 -in "$kubelet_pki/kubelet.crt" -noout -pubkey) == $(openssl pkey -in "$kubelet_pki/kubelet.key" -pubout) ]]
}
