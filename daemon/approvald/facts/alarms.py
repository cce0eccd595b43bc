"""The rules that only the disk gives reason for: no text raises them."""

from approvald.model.findings import Rule

WORK_IN_OUTPUT = Rule(
    "files.delete-work-in-output",
    "deletes an output directory that holds uncommitted work",
    safer="move the work out first, or use the build tool's own clean command",
    scope="delete whatever is in {}",
    covers_below=True,
)
HIDDEN_EDIT = Rule(
    "files.delete-hidden-edit",
    "deletes a file with edits that git has been told not to show",
    scope="delete {} along with its hidden edits",
    covers_below=True,
)
UNSEEN = Rule(
    "files.delete-unseen",
    "deletes or replaces files that could not be inspected",
    scope="delete whatever is in {}",
    covers_below=True,
)
UNSAVED = Rule(
    "files.delete-unsaved",
    "destroys the only copy of something that undo cannot save",
    safer="move it to the trash",
    scope="delete {}",
    covers_below=True,
)
ALARMS = (HIDDEN_EDIT, UNSAVED, UNSEEN, WORK_IN_OUTPUT)
