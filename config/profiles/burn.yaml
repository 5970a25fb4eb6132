version: 1
about: The built-in load. It runs multiply-add chains and checks every result.

command: ["{bin_dir}/gpusup-worker", burn]
device_args: [--device, "{device.index}"]
reserved: [--device, --seconds]

throughput: {pattern: '^rate ([0-9.]+)', unit: GFLOP/s}
lines:
  device: '^device \d+: (.+)'
errors:
  - {pattern: '^error: wrong result', kind: wrong_result}
  - {pattern: '^error: there is no device', kind: device_lost}
watchdog: {proven: 10s}

knobs:
  wg:
    about: How many threads the card runs as one group.
    flag: --wg
    min: 1
    max: 65536
    blame: 'INVALID_WORK_(GROUP|ITEM)_SIZE'
  unroll:
    about: How many steps the loop takes before it jumps back.
    flag: --unroll
    values: [1, 2, 4, 8, 16, 32, 64, 128]
constraints: ["wg <= device.max_work_group"]
trial: {args: [burn, --seconds, "1"], timeout: 2m}
