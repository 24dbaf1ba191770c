<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>$stack: timeline</title>
<style>
  :root { color-scheme: light dark; --faint: #8884; --beside: #8fb3d4; --critical: #d9730d; --failed: #c62828; }
  body { font: 14px/1.4 system-ui, sans-serif; max-width: 76rem; margin: 2rem auto; padding: 0 1rem; }
  h2, summary { font-size: 1.1rem; font-weight: bold; margin: 1.6rem 0 .4rem; }
  summary { cursor: pointer; }
  table { width: 100%; min-width: 44rem; border-collapse: collapse; table-layout: fixed; }
  th, td { padding: 2px 8px 2px 0; text-align: left; overflow-wrap: anywhere; border-bottom: 1px solid var(--faint); }
  tbody th { font-weight: normal; }
  thead th:nth-child(1) { width: 22%; }
  thead th:nth-child(2) { width: 12%; }
  .time { width: 4.2rem; padding-right: 1rem; text-align: right; font-variant-numeric: tabular-nums; }
  .bars { position: relative; }
  .bars span { position: absolute; bottom: 0; padding-left: 3px; font-weight: normal; border-left: 1px solid; }
  .bars i { position: absolute; top: 4px; bottom: 4px; min-width: 2px; }
  .key i { display: inline-block; width: 1.6em; height: .8em; margin: 0 .4em 0 1em; }
  .key i:first-child { margin-left: 0; }
  .beside { background: var(--beside); }
  .critical { background: var(--critical); }
  .failed { background: repeating-linear-gradient(135deg, var(--failed) 0 5px, #7f1010 5px 8px); }
  .failure { border-left: 4px solid var(--failed); padding-left: .6rem; white-space: pre-wrap; }
</style>
<h1>$stack</h1>
<p>$summary</p>
$failures
<p class="key"><i class="critical"></i>on the critical path<i class="beside"></i>beside it<i class="failed"></i>never passed</p>
<h2>Stages</h2>
<table>
<thead><tr><th>Stage</th><th>Steps</th><th class="time">Busy</th><th class="bars">$axis</th></tr></thead>
<tbody>
$stages
</tbody>
</table>
<h2>Critical path</h2>
<table>
<thead><tr><th>Step</th><th>Kind</th><th class="time">Took</th><th class="bars">$axis</th></tr></thead>
<tbody>
$path
</tbody>
</table>
<details>
<summary>Every step</summary>
<table>
<thead><tr><th>Step</th><th>Kind</th><th class="time">Took</th><th class="bars">$axis</th></tr></thead>
<tbody>
$steps
</tbody>
</table>
</details>
</html>
