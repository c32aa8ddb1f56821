import {
  dashboard,
  graph,
  labelVariable,
  list,
  mountVerdicts,
  nodeVerdicts,
  number,
  row,
  state,
  stateNumber,
  tally,
  timeline,
  unit,
  versionColumns,
} from './parts';

const here = 'instance="$instance"';
const of = (metric: string, more = '') => `gdsready_${metric}{${here}${more && `, ${more}`}}`;
const rate = (counter: string) => `rate(${of(`nvfs_${counter}_total`)}[$__rate_interval])`;
const nodeVerdict = stateNumber('gdsready_node_verdict', here, nodeVerdicts, 'instance');
const link = (what: string) => `max by (address, kind) (${of(`pcie_link_${what}`)})`;
const uncounted = 'Needs rw_stats_enabled=1. P2PDMA, Weka and compat I/O never reach these counters.';

export const node = dashboard(
  'gdsready-node',
  'GPUDirect Storage / Node',
  "One node's verdicts, causes, traffic and hardware.",
)
  .withVariable(labelVariable('instance', 'Node'))

  .withPanel(
    state(
      {
        title: 'Verdict',
        help: "The agent's own page, at / on its port, has the fixes and the drawn topology.",
        width: 4,
      },
      nodeVerdict,
      nodeVerdicts,
    ),
  )
  .withPanel(
    number(
      { title: 'Report age', help: 'Time since the last collection.', width: 3 },
      `time() - ${of('last_collection_timestamp_seconds')}`,
      's',
    ),
  )
  .withPanel(
    tally(
      {
        title: 'ACS redirects',
        help: 'Ports that redirect traffic between a GPU and a device. No value if ACS cannot be read, or no path crosses a switch.',
        width: 3,
      },
      `sum(${of('pcie_acs_redirect')})`,
      'orange',
    ).noValue('–'),
  )
  .withPanel(
    list(
      {
        title: 'Versions',
        help: 'A column is missing for what is not loaded. libcufile is assumed where the host has none.',
        width: 14,
        height: 4,
      },
      [of('node_info')],
      versionColumns,
    ),
  )
  .withPanel(
    timeline(
      { title: 'Node verdict', help: 'A gap is a time when the agent was not scraped.', width: 24, height: 4 },
      { node: nodeVerdict },
      nodeVerdicts,
    ),
  )
  .withPanel(
    timeline(
      { title: 'Mount verdicts', help: 'What libcufile does with an aligned O_DIRECT read on each mount.', width: 24 },
      { '{{mountpoint}}': stateNumber('gdsready_mount_verdict', here, mountVerdicts, 'mountpoint') },
      mountVerdicts,
    ),
  )
  .withPanel(
    list(
      {
        title: 'Mounts',
        help: "A mount that does not count, such as the boot disk, has no bearing on the node's verdict.",
        width: 14,
      },
      [
        `(${of('mount_info')} * on (job, instance, mountpoint) group_left (check) ${of('mount_cause_info')}
          or on (job, instance, mountpoint) ${of('mount_info')})
          * on (job, instance, mountpoint) group_left (verdict) (${of('mount_verdict')} == 1)`,
      ],
      {
        mountpoint: 'Mount',
        verdict: 'Verdict',
        route: 'Route',
        check: 'Cause',
        fstype: 'Type',
        role: 'Role',
        counts: 'Counts',
      },
    ),
  )
  .withPanel(
    list(
      {
        title: 'Failing checks',
        help: 'Every check that fails, warns or is unknown. `gdsready explain ID` describes one.',
        width: 10,
      },
      [of('check_status', 'status=~"fail|warn|unknown"')],
      {
        status: 'Status',
        check: 'Check',
        subject: 'Subject',
      },
    ).noValue('None'),
  )

  .withRow(row('Traffic through nvidia-fs'))
  .withPanel(
    graph(
      { title: 'Throughput', help: uncounted, width: 8 },
      { read: rate('read_bytes'), written: rate('written_bytes') },
      'binBps',
    ).noValue('Not counted'),
  )
  .withPanel(
    graph({ title: 'Operations', help: uncounted, width: 8 }, { '{{direction}}': rate('operations') }, 'iops').noValue(
      'Not counted',
    ),
  )
  .withPanel(
    graph(
      { title: 'Latency', help: "The module's own average, while I/O runs.", width: 8 },
      { '{{direction}}': of('nvfs_latency_seconds') },
      's',
    ).noValue('Idle or not counted'),
  )
  .withPanel(
    graph(
      {
        title: 'Errors',
        help: 'All errors, and each counter that is rising. A failed synchronous read raises only read_io_state.',
        width: 8,
      },
      { all: `sum(${rate('errors')})`, '{{counter}}': `${rate('errors')} > 0` },
      'cps',
    ),
  )
  .withPanel(
    graph(
      {
        title: 'Use',
        help: 'Processes that hold nvidia-fs open, and the GPU buffers that they have pinned.',
        width: 8,
      },
      { processes: of('nvfs_active_processes'), 'pinned buffers': of('nvfs_bar1_mappings') },
      'none',
    ),
  )
  .withPanel(
    graph(
      { title: 'BAR1 in use', help: 'From NVML. When BAR1 is full, cuFile cannot register more buffers.', width: 8 },
      { '{{gpu}}': `${of('gpu_bar1_used_bytes')} / ${of('gpu_bar1_size_bytes')}` },
      'percentunit',
    )
      .max(1)
      .noValue('NVML is off or missing'),
  )

  .withRow(row('Hardware'))
  .withPanel(
    list(
      { title: 'GPUs', help: 'Each GPU, whether its model can do GDS, and the size of its BAR1.', width: 12 },
      [
        `${of('gpu_bar1_size_bytes')} * on (job, instance, gpu) group_right () ${of('gpu_info')} or on (job, instance, gpu) ${of('gpu_info')} * NaN`,
      ],
      { gpu: 'Address', model: 'Model', eligible: 'Can do GDS', Value: 'BAR1', numa_node: 'NUMA', iommu: 'IOMMU' },
    ).overrideByName('BAR1', unit('bytes')),
  )
  .withPanel(
    list({ title: 'Drives and NICs', help: 'NVMe drives and RDMA NICs.', width: 12 }, [of('device_info')], {
      name: 'Name',
      address: 'Address',
      model: 'Model',
      firmware: 'Firmware',
      numa_node: 'NUMA',
    }),
  )
  .withPanel(
    list(
      {
        title: 'PCIe links',
        help: 'A link with fewer lanes than it could have is at fault. An idle GPU at generation 1 is not.',
        width: 16,
      },
      ['width_lanes', 'max_width_lanes', 'generation', 'max_generation'].map(link),
      {
        address: 'Address',
        kind: 'Kind',
        'Value #A': 'Lanes',
        'Value #B': 'Most lanes',
        'Value #C': 'Generation',
        'Value #D': 'Best generation',
      },
    ),
  )
  .withPanel(
    list(
      {
        title: 'Arrays',
        help: 'The md arrays under the mounts. A missing member is gone, faulty or not yet rebuilt.',
        width: 8,
      },
      ['array_members', 'array_missing_members'].map((metric) => `max by (array, level) (${of(metric)})`),
      { array: 'Array', level: 'Level', 'Value #A': 'Members', 'Value #B': 'Missing' },
    ).noValue('None'),
  );
