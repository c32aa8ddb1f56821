// To stay quick at 1,000 nodes, no query here reads the series of checks or devices, and every
// graph is summed by Prometheus.
import {
  dashboard,
  graph,
  labelVariable,
  list,
  nodeVerdicts,
  ranking,
  row,
  stackedStates,
  staleNodes,
  tally,
  unit,
  versionColumns,
} from './parts';

const job = 'job=~"$job"';
const verdict = (match: string) => `gdsready_node_verdict{${job}, verdict${match}}`;
const rate = (counter: string) => `rate(gdsready_nvfs_${counter}_total{${job}}[$__rate_interval])`;

const stale = staleNodes(job);
const down = `(up{${job}} == 0
  and on (job, instance) (up{job=~".*gdsready.*"} or last_over_time(gdsready_build_info{${job}}[1h])))`;
const vouched = (match: string) => `(${verdict(match)} == 1 unless on (job, instance) ${stale})`;

const nodes = (name: string, title: string, help: string) =>
  tally({ title, help, width: 4 }, `count(${vouched(`="${name}"`)}) or vector(0)`, nodeVerdicts[name]);

export const fleet = dashboard(
  'gdsready-fleet',
  'GPUDirect Storage / Fleet',
  'Which nodes can read straight to the GPU, and why the others cannot.',
)
  .withVariable(labelVariable('job', 'Job').multi(true).includeAll(true).current({ text: 'All', value: '$__all' }))

  .withPanel(nodes('ready', 'Ready', 'Nodes whose mounts are direct, with no caution.'))
  .withPanel(
    nodes(
      'degraded',
      'Degraded',
      'Nodes that have a direct mount, but with a caution or beside a fast mount that is not direct.',
    ),
  )
  .withPanel(nodes('not_ready', 'Not ready', 'Nodes where cuFile reads go through host memory, or fail.'))
  .withPanel(nodes('unknown', 'Unknown', 'Nodes whose agent works, but could not read some evidence.'))
  .withPanel(
    tally(
      { title: 'Stale', help: 'Agents that answer but have stopped collecting, and old textfiles.', width: 4 },
      `count(${stale}) or vector(0)`,
      'purple',
    ),
  )
  .withPanel(
    tally(
      { title: 'Down', help: 'Agents that Prometheus cannot scrape.', width: 4 },
      `count(${down}) or vector(0)`,
      'red',
    ),
  )

  .withPanel(
    list(
      {
        title: 'Nodes that need attention',
        help: 'Every node with any verdict but ready, with the check that is the main cause. A node links to its own view.',
        width: 14,
        height: 10,
      },
      [
        `group by (instance, verdict, check) (
          (${verdict('!="ready"')} == 1) * on (job, instance) group_left (check) gdsready_node_cause_info{${job}}
          or on (job, instance) ${verdict('!="ready"')} == 1)`,
      ],
      { instance: 'Node', verdict: 'Verdict', check: 'Cause' },
    ).noValue('None'),
  )
  .withPanel(
    ranking(
      {
        title: 'Causes, by nodes',
        help: 'Each node counts once, for the check that is the main cause. `gdsready explain ID` describes a check.',
        width: 10,
        height: 10,
      },
      '{{check}}',
      `count by (check) (gdsready_node_cause_info{${job}})`,
      'none',
      'red',
    ).noValue('None'),
  )
  .withPanel(
    stackedStates(
      { title: 'Verdicts', help: 'Nodes by verdict. A dip in the total is nodes that were stale or down.', width: 14 },
      `count by (verdict) (${vouched('!=""')})`,
      nodeVerdicts,
    ),
  )
  .withPanel(
    list(
      {
        title: 'Mounts that are not direct',
        help: 'Mounts that count for their node, by the check that is the main cause.',
        width: 10,
      },
      [
        `sort_desc(topk(100, count by (mountpoint, check) (gdsready_mount_cause_info{${job}}
          and on (job, instance, mountpoint) gdsready_mount_info{${job}, counts="true", route=""})))`,
      ],
      { mountpoint: 'Mount', check: 'Cause', Value: 'Nodes' },
    ).noValue('None'),
  )

  .withRow(row('Traffic through nvidia-fs'))
  .withPanel(
    graph(
      {
        title: 'GDS throughput',
        help: 'Summed over nodes with rw_stats_enabled=1. P2PDMA, Weka and compat I/O never reach these counters.',
        width: 10,
      },
      { read: `sum(${rate('read_bytes')})`, written: `sum(${rate('written_bytes')})` },
      'binBps',
    ).noValue('Not counted'),
  )
  .withPanel(
    list(
      { title: 'Busiest nodes', help: 'The ten nodes that read most in the last five minutes.', width: 6 },
      [`sort_desc(topk(10, sum by (instance) (rate(gdsready_nvfs_read_bytes_total{${job}}[5m]))))`],
      { instance: 'Node', Value: 'Read' },
    ).overrideByName('Read', unit('binBps')),
  )
  .withPanel(
    list(
      { title: 'Rising errors', help: 'nvidia-fs error counters that rose in the last ten minutes.', width: 8 },
      [`sort_desc(topk(100, sum by (instance, counter) (gdsready_nvfs_recent_errors{${job}} > 0)))`],
      { instance: 'Node', counter: 'Counter', Value: 'New errors' },
    ).noValue('None'),
  )

  .withRow(row('Versions and agents'))
  .withPanel(
    list(
      {
        title: 'Version drift',
        help: 'Each combination of versions, with how many nodes run it. A uniform fleet has one row.',
        width: 16,
      },
      [
        `sort_desc(count by (kernel, driver, driver_flavor, nvidia_fs, cufile, ofed, version) (
        gdsready_node_info{${job}} * on (job, instance) group_left (version) gdsready_build_info{${job}}))`,
      ],
      { Value: 'Nodes', ...versionColumns, version: 'gdsready' },
    ),
  )
  .withPanel(
    list(
      { title: 'Stale or down', help: 'Nodes about which nothing current is known.', width: 8 },
      [
        `group by (instance, status) (label_replace(${stale}, "status", "stale", "", "")
          or label_replace(${down}, "status", "down", "", ""))`,
      ],
      { instance: 'Node', status: 'Agent' },
    ).noValue('None'),
  );
