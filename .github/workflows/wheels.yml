name: wheels

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, macos-15-intel, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v7
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --strip --out dist
          manylinux: auto
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - name: Test on the oldest Python
        shell: bash
        run: |
          python -m pip install dist/*.whl pytest pytest-xdist pandas matplotlib
          python -m pytest tests/test_exactness.py tests/test_right_answers.py tests/test_files.py
      - uses: actions/setup-python@v7
        with:
          python-version: "3.x"
      - name: Test on the newest Python
        shell: bash
        run: |
          python -m pip install dist/*.whl pytest pytest-xdist pandas matplotlib
          python -m pytest tests/test_exactness.py tests/test_right_answers.py tests/test_files.py
      - uses: actions/upload-artifact@v7
        with:
          name: wheel-${{ matrix.os }}
          path: dist

  sdist:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
      - uses: actions/upload-artifact@v7
        with:
          name: sdist
          path: dist
