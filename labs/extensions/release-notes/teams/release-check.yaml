tasks:
  - id: committed
    run: git diff --exit-code --stat HEAD
  - id: tagged
    run: git describe --tags
