"""Visits every instance of the web component that is ready, wherever it is now."""
import os
import subprocess
import time
import urllib.request

direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
while True:
    found = subprocess.run([os.environ["BOBBIN_BIN"], "service", "lookup", "web", "http"], stdout=subprocess.PIPE, text=True)
    for address in found.stdout.split():
        try:
            print(direct.open(f"http://{address}/", timeout=5).read().decode(), end="")
        except OSError as error:
            print(f"{address}: {error}")
    time.sleep(2)
