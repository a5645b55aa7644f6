checks:
- kind: command
  run:
  - sh
  - -c
  - case $(cat "$BAKEOFF_ANSWER") in good) ;; ok) head -c 2000000 /dev/zero > big
    || exit 1;; *) exit 1;; esac
  timeout_s: 5
fixtures:
- expect: pass
  path: fixtures/pass
