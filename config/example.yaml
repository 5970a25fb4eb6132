# A mixed rig. `gpusup init` writes a shorter config for your own; docs/configuration.md explains every key.
version: 1

expect_devices: 4
temperature: {stop: 85, resume: 70}
hooks:
  - on: [blocked, stuck, card_lost, too_hot]
    command: [logger, -t, gpusup, "{message}"]

jobs:
  load:
    profile: burn
    devices: {vendor: nvidia}
    tune: --wg 256
    per_device:
      - match: {name: "*GTX 750 Ti*"}
        tune: --wg 128 --unroll 16
      - match: {pci: "0000:03:00.0"}
        enabled: false

  search:
    command: [./search, --gpu, "{device.index}"]
    devices: {vendor: amd}
    instances: 2
    env: {SEARCH_LOG: brief}
    throughput: {pattern: 'speed ([0-9.]+)', unit: MH/s}
    errors:
      - {pattern: 'bad launch size', kind: invalid_argument}
    stop: {signal: INT, timeout: 30s}
    tune: {wg: 128, tile: 2}
    knobs:
      wg: {flag: --wg, values: [32, 64, 128, 256]}
      tile: {flag: --tile, values: [1, 2, 4]}
    constraints: ["wg * tile <= device.max_work_group", "wg % 64 == 0 || tile == 1"]
    trial: {args: [--gpu, "{device.index}", --benchmark], timeout: 60s, answer: 'checksum (\w+)'}
