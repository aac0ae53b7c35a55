name: Newer dsh

# Our own tests pin one dsh. This tries the releases that people install from npm today, and those that come next.
on:
  schedule:
    - cron: "17 4 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  try:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        tag: [latest, next]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
      - uses: actions/setup-node@v4
        with:
          node-version: 24
          check-latest: true
      - name: Install dsh and find Chrome
        id: install
        run: |
          npm install --prefix "$RUNNER_TEMP/dsh" @deepseek-ai/{dsh,dsh-subagent-acp}"@${{ matrix.tag }}"
          case "$RUNNER_OS" in
            Linux) dsh=dsh chrome=$(command -v google-chrome) ;;
            macOS) dsh=dsh chrome="/Applications/Google Chrome.app/Contents/MacOS/Google Chrome" ;;
            Windows) dsh=dsh.cmd chrome="C:/Program Files/Google/Chrome/Application/chrome.exe" ;;
          esac
          echo "NEWER_DSH=$RUNNER_TEMP/dsh/node_modules/.bin/$dsh" >> "$GITHUB_ENV"
          echo "DSH_RECOVERY_BROWSER=$chrome" >> "$GITHUB_ENV"
      - name: The main jobs
        run: uv run dsh-recovery doctor --trial --dsh "$NEWER_DSH"
      - name: The contract
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        run: uv run nox -s contract -- "$NEWER_DSH"
