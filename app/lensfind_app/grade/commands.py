"""The commands of the Grade workspace."""

from functools import partial
from typing import Any

from lensfind_app.grade import object_commands as objects
from lensfind_app.grade import pass_commands as passes
from lensfind_app.grade.fit_view import hand_over, toggle_rejection
from lensfind_app.grade.workspace import GradeWorkspace
from lensfind_app.widgets.command import Command
from lensfind_core.display.views import VIEWS
from lensfind_core.publish.neighbours import WEB_VIEWERS
from lensfind_core.review.columns import TAGS
from lensfind_core.review.marks import GRADE_NAMES

grid = partial(Command[GradeWorkspace], needs="grid")
review = Command[GradeWorkspace]


def _on_session(command: Any, *first: object, **more: object) -> Any:
    return lambda workspace: command(*first, workspace.session, **more)


def _grade(grade: int, workspace: GradeWorkspace) -> None:
    workspace.session.pager.grade(grade)


def _view(view: str, workspace: GradeWorkspace) -> None:
    workspace.stage.show_view(view)


COMMANDS = (
    *(grid("Grade", name, str(grade), partial(_grade, grade), judges=True, grade=grade)
      for grade, name in enumerate(GRADE_NAMES)),
    grid("Undo", "Undo", "Ctrl+Z", lambda w: w.session.pager.undo()),
    grid("Undo", "Redo", "Ctrl+Shift+Z Ctrl+Y", lambda w: w.session.pager.undo(redo=True)),
    review("Grade", "Name the grades…", "", _on_session(passes.name_grades)),
    grid("Go", "Pass the rest and turn the page", "Space", lambda w: w.stage.advance()),
    grid("Go", "Previous page", "Backspace PgUp", lambda w: w.session.pager.browse(-1)),
    grid("Go", "Next page, passing nothing", "PgDown", lambda w: w.session.pager.browse(1)),
    grid("Go", "Top of the order", "Home", lambda w: w.session.pager.start_over()),
    grid("Go", "An ID or a position…", "Ctrl+G", _on_session(objects.jump)),
    grid("Passes", "New pass on the selection…", "Ctrl+N", _on_session(passes.new_pass)),
    grid("Passes", "New pruning pass, where no key means 0…", "", _on_session(passes.new_pass, pruning=True)),
    grid("Passes", "Another pass…", "", _on_session(passes.switch_pass)),
    grid("Highlight", "Left", "Left", lambda w: w.session.pager.move(right=-1), repeats=True),
    grid("Highlight", "Right", "Right", lambda w: w.session.pager.move(right=1), repeats=True),
    grid("Highlight", "Up", "Up", lambda w: w.session.pager.move(down=-1), repeats=True),
    grid("Highlight", "Down", "Down", lambda w: w.session.pager.move(down=1), repeats=True),
    *(grid("View", view.title, view.key, partial(_view, name)) for name, view in VIEWS.items()),
    grid("View", "Next single band", "B", lambda w: w.stage.next_band()),
    grid("View", "Two views in each cell", "V", lambda w: w.stage.toggle_second_view(), ticked_by="second_view"),
    grid("Zoom", "Zoom in", "+ =", lambda w: w.stage.step_zoom(1), repeats=True),
    grid("Zoom", "Zoom out", "-", lambda w: w.stage.step_zoom(-1), repeats=True),
    grid("Zoom", "Reset the zoom", "Ctrl+0", lambda w: w.session.configure(zoom=1.0)),
    grid("Zoom", "Lower the burnout", "[", lambda w: w.stage.step_burnout(-1), repeats=True),
    grid("Zoom", "Raise the burnout", "]", lambda w: w.stage.step_burnout(1), repeats=True),
    grid("Zoom", "Reset the burnout", "\\", lambda w: w.session.burn(1)),
    grid("Loupe", "Loupe", "Return Enter", lambda w: w.stage.magnify(not w.stage.magnified)),
    grid("Loupe", "Choose the loupe's panels…", "", lambda w: w.stage.choose_panels()),
    grid("Loupe", "Lens fit", "F", lambda w: w.stage.toggle_fit()),
    grid("Loupe", "Reject the lens fit, or accept it again", "Shift+F", _on_session(toggle_rejection), judges=True),
    grid("Loupe", "Back to the grid", "Esc", lambda w: w.stage.magnify(False)),
    grid("Show", "Show scores", "H", lambda w: w.session.toggle("show_scores"), ticked_by="show_scores"),
    grid("Show", "Show earlier passes' grades", "", lambda w: w.session.toggle("show_earlier"),
         ticked_by="show_earlier"),
    grid("Show", "Inspector", "I", lambda w: w.toggle_inspector()),
    grid("Show", "Side panel", "P", lambda w: w.toggle_panel()),
    *(grid("Notes", f"Tag as {tag}", f"Shift+{tag[0].upper()}", _on_session(objects.toggle_tag, tag), judges=True)
      for tag in TAGS),
    grid("Notes", "Tag of your own…", "T", lambda w: w.edit_notes(comment=False), judges=True),
    grid("Notes", "Comment…", "N", lambda w: w.edit_notes(comment=True), judges=True),
    grid("Object", "Copy the coordinates", "Ctrl+C", _on_session(objects.copy_position)),
    *(grid("Object", f"Open in {viewer}", "", _on_session(objects.browse, viewer)) for viewer in WEB_VIEWERS),
    grid("Object", "Send to DS9 or Aladin", "Ctrl+D", _on_session(objects.send_object)),
    grid("Object", "Hand over to lenstronomy…", "", _on_session(hand_over)),
    review("Object", "Send the table to TOPCAT", "", _on_session(objects.send_table)),
    grid("Eyes", "Practise: show the truth after each page", "", _on_session(passes.toggle_practice),
         ticked_by="practice"),
    grid("Eyes", "Mix in painted lenses and repeats", "", _on_session(passes.toggle_hidden), ticked_by="mix_hidden"),
    grid("Eyes", "Start a burnout trial", "", _on_session(passes.burnout_trial)),
)  # fmt: skip
