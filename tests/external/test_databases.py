"""Exported SQL on PostgreSQL and MariaDB servers, which listen on a private socket only."""

import os
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from glob import glob

import psycopg
import pymysql
import pytest
from sql_checks import *  # noqa: F403
from sql_checks import Engine

# Neither server runs as root.
USER = "nobody" if os.geteuid() == 0 else None
PROGRAMS = os.pathsep.join([os.environ["PATH"], "/usr/sbin", *glob("/usr/lib/postgresql/*/bin")])


@contextmanager
def server(setup, serve, connect, not_ready):
    with tempfile.TemporaryDirectory() as folder:
        if USER:
            shutil.chown(folder, USER)
        options = {"user": USER, "cwd": folder, "env": os.environ | {"PATH": PROGRAMS}}
        subprocess.run(setup.format(folder).split(), check=True, capture_output=True, **options)
        with subprocess.Popen(serve.format(folder).split(), **options) as process:
            try:
                for _ in range(600):
                    try:
                        connection = connect(folder)
                        break
                    except not_ready:
                        assert process.poll() is None
                        time.sleep(0.1)
                with connection:
                    yield connection
            finally:
                process.terminate()


@pytest.fixture(scope="module")
def postgres():
    with server(
        "initdb -D {0}/data -U tester -A trust -E UTF8 --no-locale --no-sync",
        "postgres -D {0}/data -k {0} -c listen_addresses= -c fsync=off -c jit=off",
        lambda folder: psycopg.connect(
            host=folder, port=5432, user="tester", dbname="postgres", autocommit=True
        ),
        psycopg.OperationalError,
    ) as connection:
        yield connection


@pytest.fixture(scope="module")
def mysql():
    with server(
        "mariadb-install-db --no-defaults --datadir={0}/data",
        "mariadbd --no-defaults --datadir={0}/data --socket={0}/socket --skip-networking --skip-grant-tables "
        "--character-set-server=utf8mb4 --default-time-zone=+00:00",
        lambda folder: pymysql.connect(unix_socket=f"{folder}/socket", user="tester", autocommit=True),
        pymysql.OperationalError,
    ) as connection:
        connection.cursor().execute("CREATE DATABASE trees")
        connection.select_db("trees")
        yield connection


@pytest.fixture(params=[("postgres", "postgres"), ("postgres", "ansi"), ("mysql", "mysql")], ids="-".join)
def engine(request):
    return Engine(request.getfixturevalue(request.param[0]), *request.param)
