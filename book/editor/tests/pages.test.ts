// The editor in the real pages. The parts run in one process, since a browser is slow to start.

import "./saving.ts";
import "./running.ts";
import "./exercises.ts";
import "./looks.ts";
