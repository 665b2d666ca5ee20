// Draws the page, and unfolds it for printing.

import { openFiles } from "./diff.js";
import { byId } from "./dom.js";
import { drawOutcome } from "./outcome.js";
import { drawRequests, drawRowsForPrint } from "./requests.js";
import { drawRoute } from "./route.js";
import { drawSections } from "./sections.js";

function showAllEntries() {
  for (const more of document.querySelectorAll("button.more")) more.dispatchEvent(new Event("click"));
}

drawOutcome();
drawSections();
drawRequests();
drawRoute();
addEventListener("beforeprint", () => {
  showAllEntries();
  openFiles(byId("changes"));
  // The files that have just been opened may have more lines.
  showAllEntries();
  drawRowsForPrint(true);
});
addEventListener("afterprint", () => drawRowsForPrint(false));
