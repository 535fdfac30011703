# Needs a C++20 compiler and Python. All else goes into .venv*/ and build/. See docs/contributing.md.

PYTHON ?= python3
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
# Passed on to pytest or to the benchmark.
ARGS ?=
DIST ?= dist

# Name an interpreter that has the packages of requirements/NAME.txt, and its environment is not made.
CONFORMANCE_PYTHON ?= $(CURDIR)/.venv-conformance/bin/python
TRANSFORMERS4_PYTHON ?= $(CURDIR)/.venv-transformers4/bin/python
PEERS_PYTHON ?= $(CURDIR)/.venv-peers/bin/python
SWIFT_PYTHON ?= $(CURDIR)/.venv-swift/bin/python
MEDIA_PYTHON ?= $(CURDIR)/.venv-media/bin/python
CURATION_PYTHON ?= $(CURDIR)/.venv-curation/bin/python
REFERENCES := CONFORMANCE_PYTHON TRANSFORMERS4_PYTHON PEERS_PYTHON SWIFT_PYTHON MEDIA_PYTHON CURATION_PYTHON
export JOBS $(REFERENCES)
environment_of = $(patsubst $(CURDIR)/%/bin/python,%/installed,$(filter $(CURDIR)/.venv-%/bin/python,$(1)))

# These pin other versions of what the conformance environment has, so they go beside it without those.
BESIDE := build/own-tokenizers/installed build/trainers/installed build/trainer-sources/installed

BIN := $(CURDIR)/.venv/bin
PIP_INSTALL := -m pip install --quiet --disable-pip-version-check --no-compile
export PATH := $(BIN):$(PATH)
export CMAKE_BUILD_PARALLEL_LEVEL := $(JOBS)
export CTEST_PARALLEL_LEVEL := $(JOBS)
export CMAKE_CXX_COMPILER_LAUNCHER ?= $(shell command -v ccache)
export CCACHE_BASEDIR ?= $(CURDIR)

.PHONY: build package wheel demo test conformance bench scaling lint format clean
.DELETE_ON_ERROR:
.NOTPARALLEL:

build: build/release/configured
	"$(BIN)/cmake" --build --preset release

# Only what the Python package and its command need.
package: build/release/configured
	"$(BIN)/cmake" --build --preset release --target _core_stub

# With the same compiler name and relative paths, ccache reuses the release build.
# auditwheel gives the lowest manylinux tag that the symbols of this system's libraries allow.
wheel: .venv/wheel.installed
	rm -rf build/wheel
	CXX="$${CXX:-c++}" .venv/bin/python -m pip wheel --no-deps --wheel-dir build/wheel/untagged \
	  --config-settings build-dir=build/wheel \
	  --config-settings cmake.define.TOKENMILL_UNPACK_DIR="$(CURDIR)/build/unpacked" .
	.venv/bin/auditwheel repair --wheel-dir "$(DIST)" build/wheel/untagged/*.whl

demo: package
	rm -rf build/demo
	.venv/bin/tokenmill build examples/sample/corpus.jsonl -t examples/sample/tokenizer -o build/demo
	.venv/bin/tokenmill decode build/demo --rows 0:2

test: build .venv/test.installed
	"$(BIN)/ctest" --preset release
	.venv/bin/python -m pytest -q -n $(JOBS) --maxprocesses 4 $(ARGS)

# Leaves out what has passed at the same sources. A file's tests share builds, so they stay in one process.
conformance: build .venv/test.installed $(BESIDE) $(foreach name,$(REFERENCES),$(call environment_of,$($(name))))
	PYTHONPATH="$(CURDIR)/python" "$(CONFORMANCE_PYTHON)" -m pytest tests/conformance -p resuming -rfE \
	  --continue-on-collection-errors -n $(JOBS) --maxprocesses 4 --dist loadfile --no-loadscope-reorder $(ARGS)

# The benchmark asks for the environments that its cases need.
bench: package
	"$(BIN)/cmake" --build --preset release --target parse_records
	.venv/bin/python bench/run.py $(ARGS)

scaling: package
	.venv/bin/python bench/scaling.py $(ARGS)

# FILES=... limits these two to some files or folders.
lint: package .venv/lint.installed .venv/test.installed
	.venv/bin/python scripts/lint.py $(FILES)

format: .venv/lint.installed
	.venv/bin/python scripts/lint.py --fix $(FILES)

clean:
	rm -rf build dist .venv .venv-* python/tokenmill/_core.*

build/release/configured: .venv/installed CMakePresets.json
	"$(BIN)/cmake" --preset release -DTOKENMILL_PYTHON=ON -DPython_EXECUTABLE="$(BIN)/python" \
	  -DTOKENMILL_LAUNCHER_DIR="$(BIN)"
	@touch $@

# pip adds the requirements, the command and a link to python/. It compiles nothing: CMake does that, once.
.venv/installed: requirements/build.txt pyproject.toml
	test -x .venv/bin/pip || scripts/make_venv.sh "$(PYTHON)" .venv
	.venv/bin/python $(PIP_INSTALL) -r $<
	SKBUILD_WHEEL_CMAKE=false SKBUILD_EDITABLE_MODE=inplace SKBUILD_BUILD_DIR= \
	  .venv/bin/python $(PIP_INSTALL) --no-build-isolation --editable .
	@# The link needs no import hook, which would add 10 ms to every start.
	@sed -i.old '/^import /d' .venv/lib/python*/site-packages/_editable_skbc_tokenmill.pth
	@touch $@

.venv/%.installed: requirements/%.txt | .venv/installed
	.venv/bin/python $(PIP_INSTALL) -r $<
	@touch $@

$(BESIDE): build/%/installed: requirements/%.txt | $(call environment_of,$(CONFORMANCE_PYTHON))
	rm -rf $(@D)
	"$(CONFORMANCE_PYTHON)" $(PIP_INSTALL) --no-deps --ignore-requires-python --target $(@D) -r $<
	@touch $@

.venv-conformance/installed: requirements/test.txt
.venv-curation/installed: requirements/curation-no-deps.txt
.venv-%/installed: requirements/%.txt
	test -x $(@D)/bin/pip || scripts/make_venv.sh "$(PYTHON)" $(@D)
	$(@D)/bin/python $(PIP_INSTALL) -r $<
	test ! -e requirements/$*-no-deps.txt || $(@D)/bin/python $(PIP_INSTALL) --no-deps -r requirements/$*-no-deps.txt
	@touch $@
