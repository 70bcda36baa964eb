"""A process that loads a library named like NCCL's, and waits. It prints its pid when it is ready.

idle_rank.py LIBRARY [--ras REPLY...] [--open FILE] [--dump FILE] [--worker]
"""

import argparse
import ctypes
import os
import shutil
import signal
import socket
import threading
from pathlib import Path


def serve_ras(listener, replies):
    """Answers with recorded replies, and writes down the commands."""
    for reply in replies:
        with listener.accept()[0] as connection, connection.makefile("rw") as client:
            for command in client:
                with open("ras-commands", "a") as record:
                    record.write(command)
                if "STATUS" in command:
                    client.write(Path(reply).read_text())
                    break
                is_unknown = "json" in command and not reply.endswith(".json")
                client.write(
                    "SERVER PROTOCOL 2\n"
                    if "PROTOCOL" in command
                    else "ERROR: Unknown command\n"
                    if is_unknown
                    else "OK\n"
                )
                client.flush()


def serve_dumps(pipe, dump):
    while os.read(pipe, 64):
        shutil.copy(dump, os.environ["TORCH_FR_DUMP_TEMP_FILE"] + os.environ["RANK"])


parser = argparse.ArgumentParser()
parser.add_argument("library", type=ctypes.CDLL)
parser.add_argument("--ras", nargs="+")
parser.add_argument("--open", type=argparse.FileType())
parser.add_argument("--dump")
parser.add_argument("--worker", action="store_true")
options = parser.parse_args()
if options.worker and os.fork() == 0:
    signal.pause()
if options.ras:
    server = socket.create_server(("127.0.0.1", 28028), reuse_port=True)
    threading.Thread(target=serve_ras, args=(server, options.ras), daemon=True).start()
if options.dump:
    name = f"{os.environ['TORCH_NCCL_DEBUG_INFO_PIPE_FILE']}{os.environ['RANK']}.pipe"
    os.mkfifo(name)
    threading.Thread(target=serve_dumps, args=(os.open(name, os.O_RDWR), options.dump), daemon=True).start()
print(os.getpid(), flush=True)
signal.pause()
