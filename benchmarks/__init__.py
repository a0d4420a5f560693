"""Times Sanderling beside other runtimes. Importing this switches their telemetry off."""

import os

# Both report as soon as they are imported, so a later call to their API would come too late.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
