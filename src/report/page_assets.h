#pragma once

#include <string_view>

namespace tokenmill {

/// Every rule is under .tokenmill, so that a notebook's own page is left alone.
inline constexpr std::string_view kPageStyle = R"css(
.tokenmill { --ink: #1d2330; --soft: #5d6678; --line: #dfe3ea; --paper: #fff; --accent: #3d63dd;
  font: 14px/1.5 Inter, system-ui, sans-serif; color: var(--ink); background: var(--paper);
  max-width: 1120px; margin: 0 auto; padding: 20px 24px; border-radius: 10px; color-scheme: light; }
.tokenmill h1 { font-size: 22px; font-weight: 650; margin: 0 0 12px; overflow-wrap: anywhere; color: inherit; }
.tokenmill h2 { font-size: 15px; font-weight: 650; margin: 0 0 8px; color: inherit; }
.tokenmill section { margin-top: 22px; min-width: 0; }
.tokenmill .columns { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(420px, 100%), 1fr)); column-gap: 40px; }
.tokenmill dl { display: grid; grid-template-columns: max-content 1fr; gap: 2px 16px; margin: 0; }
.tokenmill dt, .tokenmill dd { margin: 0; padding: 0; width: auto; float: none; font-weight: 400; overflow-wrap: anywhere; }
.tokenmill dt, .tokenmill .note { color: var(--soft); }
.tokenmill .warning { background: #fff6e0; border-left: 3px solid #d98a00; padding: 6px 12px; margin: 6px 0; overflow-wrap: anywhere; }
.tokenmill a { color: var(--accent); }
.tokenmill svg { width: 100%; height: auto; font-size: 11px; }
.tokenmill svg text { fill: var(--soft); }
.tokenmill svg .grid { stroke: var(--line); }
.tokenmill svg rect { fill: var(--accent); }
.tokenmill svg polyline { fill: none; stroke: var(--accent); stroke-width: 2; }
.tokenmill svg circle { fill: transparent; }
.tokenmill svg rect:hover, .tokenmill svg circle:hover { fill: var(--ink); }
.tokenmill table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums; }
.tokenmill th { color: var(--soft); font-weight: 400; }
.tokenmill th, .tokenmill td { text-align: right; padding: 2px 0 2px 16px; border-bottom: 1px solid var(--line); }
.tokenmill th:first-child, .tokenmill td:first-child { text-align: left; padding-left: 0; overflow-wrap: anywhere; }
.tokenmill h3 { font-size: 14px; font-weight: 650; margin: 16px 0 4px; color: inherit; }
.tokenmill td.funnel { width: 45%; text-align: left; white-space: nowrap; }
.tokenmill .funnel i { display: inline-block; height: 12px; vertical-align: middle; background: var(--accent); }
.tokenmill .funnel i.lost { background: #f0b3a8; }
.tokenmill summary { cursor: pointer; }
.tokenmill figure { margin: 6px 0 10px 16px; min-width: 0; overflow-wrap: anywhere; }
.tokenmill figcaption { color: var(--soft); font-size: 12px; }
.tokenmill blockquote { margin: 0; padding: 6px 10px; border: 0; border-radius: 6px; background: #f6f7f9; font-size: 13px;
  white-space: pre-wrap; unicode-bidi: plaintext; max-height: 9em; overflow-y: auto; }
.tokenmill nav { display: flex; gap: 6px; margin-bottom: 10px; }
.tokenmill button, .tokenmill select { font: inherit; color: inherit; background: var(--paper); min-width: 0;
  border: 1px solid var(--line); border-radius: 6px; padding: 3px 12px; cursor: pointer; }
.tokenmill .tokens { font: 13px/1.9 ui-monospace, "DejaVu Sans Mono", monospace; white-space: pre-wrap;
  overflow-wrap: anywhere; margin-top: 12px; }
.tokenmill .tokens span { position: relative; padding: 2px 0; border-radius: 3px; unicode-bidi: isolate; background: #dbe7ff; }
.tokenmill .tokens span:nth-of-type(4n+2) { background: #dcf5df; }
.tokenmill .tokens span:nth-of-type(4n+3) { background: #fff1cc; }
.tokenmill .tokens span:nth-of-type(4n) { background: #fbe0ef; }
.tokenmill .tokens.labelled span:not(.trained, .special) { background: #f3f4f6; color: var(--soft); }
.tokenmill .tokens.labelled span:not(.trained, .special):nth-of-type(2n) { background: #e5e7ec; }
.tokenmill .tokens span.special { background: #565e9e; color: #fff; }
.tokenmill .tokens span.trained { border-bottom: 2px solid #1a8a45; }
.tokenmill .tokens span:hover { outline: 1px solid var(--ink); }
.tokenmill .tokens span:hover::after { content: attr(data-ids); position: absolute; left: 0; bottom: 120%; z-index: 1;
  background: var(--ink); color: var(--paper); padding: 0 6px; border-radius: 4px; white-space: nowrap; pointer-events: none; }
)css";

/// The browser over sample rows. It only hides and shows, and never touches the data.
inline constexpr std::string_view kPageScript = R"js(
const choice = document.querySelector("nav select");
function show(index) {
  choice.selectedIndex = (index + choice.length) % choice.length;
  document.querySelectorAll("article").forEach((row, i) => { row.hidden = i !== choice.selectedIndex; });
}
choice.onchange = () => show(choice.selectedIndex);
document.getElementById("previous").onclick = () => show(choice.selectedIndex - 1);
document.getElementById("next").onclick = () => show(choice.selectedIndex + 1);
for (const link of document.querySelectorAll("a[data-row]")) {
  link.onclick = () => show([...choice.options].findIndex((option) => option.value === link.dataset.row));
}
show(0);
)js";

}  // namespace tokenmill
