extends: coding
