name: Release

# A tag `<package>/v<version>` publishes that one package, through trusted publishing.
on:
  push:
    tags:
      - dsh-recovery/v*
      - dsh-recovery-core/v*
      - checkpoint-resume/v*
      - interrupted-resume/v*
      - recover-context/v*

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
      - name: Check that the tag names the package's version
        run: test "v$(uv version --short --package "${GITHUB_REF_NAME%%/*}")" = "${GITHUB_REF_NAME#*/}"
      - run: uv run nox
      - run: uv run nox -s packaging
      - run: uv build --no-sources --package "${GITHUB_REF_NAME%%/*}"
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist

  publish:
    needs: build
    runs-on: ubuntu-latest
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: astral-sh/setup-uv@v6
      - uses: actions/download-artifact@v4
        with:
          name: dist
          path: dist
      - run: uv publish --trusted-publishing always
