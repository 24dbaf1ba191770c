# For .github/workflows/ in a project that `slipway init` made. Slipway's docs/ci.md has the set-up.
name: Platform

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

env:
  STACK: eks
  PULUMI_BACKEND_URL: ${{ vars.PULUMI_BACKEND_URL }}

jobs:
  # Needs no credentials, so it runs for forks too.
  check:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - run: python3 -m venv .venv && .venv/bin/pip install -r requirements.txt
      - run: .venv/bin/slipway check -s "$STACK"

  preview:
    if: github.event_name == 'pull_request' && github.event.pull_request.head.repo.full_name == github.repository
    needs: check
    runs-on: ubuntu-24.04
    environment: preview # Give it required reviewers: its role only reads, but it can decrypt the state.
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - run: python3 -m venv .venv && .venv/bin/pip install -r requirements.txt
      - uses: pulumi/actions@v6 # With no command it only installs the CLI.
      - uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: ${{ vars.AWS_ROLE_ARN }}
          aws-region: ${{ vars.AWS_REGION }}
      - name: Preview, into the run's summary too
        shell: bash # Which sets pipefail.
        run: |
          echo '```' >> "$GITHUB_STEP_SUMMARY"
          pulumi preview -s "$STACK" --diff --non-interactive 2>&1 | tee -a "$GITHUB_STEP_SUMMARY"

  up:
    if: github.event_name == 'push'
    needs: check
    runs-on: self-hosted # Gates log in to the bastion, so list its range in access.allowedCidrs, in place of `me`.
    environment: production
    concurrency:
      group: platform
      cancel-in-progress: false # A killed run leaves a lock behind.
    timeout-minutes: 170
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - run: python3 -m venv .venv && .venv/bin/pip install -r requirements.txt
      - uses: pulumi/actions@v6
      - uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: ${{ vars.AWS_ROLE_ARN }}
          aws-region: ${{ vars.AWS_REGION }}
          role-duration-seconds: 10800 # Nothing renews them, so they must outlast the job.
      - run: pulumi up -s "$STACK" --yes --non-interactive
      - run: .venv/bin/slipway status -s "$STACK"
