name: agent
cases:
- cases/agent
lanes:
  right:
    model: right
    harness: command
    command:
    - sh
    - -c
    - head -c 2000000 /dev/zero > big; rm big; echo ok
  wrong:
    model: wrong
    harness: command
    command:
    - sh
    - -c
    - head -c 2000000 /dev/zero > big; rm big; echo no
attempts: 1
