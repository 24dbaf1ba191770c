"""Runs inside the world: held_connections.py KUBECONFIG INGRESS HOST

Keeps one `kubectl exec` and one connection through ingress in use until stdin closes. It fails if either breaks.
"""

import http.client
import select
import subprocess
import sys

kubeconfig, ingress, host = sys.argv[1:]
command = ["kubectl", f"--kubeconfig={kubeconfig}", "exec", "-i", "--namespace=apps", "deployment/polled", "--", "cat"]
with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as session:
    web = http.client.HTTPConnection(ingress, timeout=30)
    web.connect()
    web.auto_open = 0
    rounds, is_last = 0, False
    while True:
        print("echo", file=session.stdin, flush=True)
        assert session.stdout.readline() == "echo\n", "kubectl exec has ended"
        web.request("GET", "/", headers={"Host": host})
        assert web.getresponse().read() == b"polled\n"
        print(rounds := rounds + 1, flush=True)
        if is_last:
            break
        is_last = bool(select.select([sys.stdin], [], [], 1)[0])
