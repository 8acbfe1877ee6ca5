"""The usual headings of a label table's columns, best first, as `parse_heading` spells them."""

from agt.pipeline.dataset.video_list import VIDEO


def _with_endings(words: str) -> str:
    endings = ("", "id", "name", "initials", "number", "no", "code")
    return " ".join(word + ending for word in words.split() for ending in endings)


LABEL = (
    "label labelname class classname action actionlabel actionname behavior behaviour "
    "activity event eventname eventtype category annotation type"
)
RATER = (
    _with_endings("rater observer annotator coder scorer labeller labeler experimenter judge")
    + " ratedby observedby annotatedby codedby scoredby labelledby labeledby "
    + _with_endings("reviewer analyst researcher user author")
    + " initials"
)
SUBJECT = _with_endings("subject focalsubject focalanimal animal individual actor participant")
SUBJECT += " " + _with_endings("focal mouse rat")
NOTES = "note notes comment comments remark remarks description"

WHO_COLUMNS = {"video": VIDEO, "rater": RATER, "subject": SUBJECT}
SEGMENT_COLUMNS = {
    "video": VIDEO,
    "start": "start starttime tstart timestart starttimestamp begin begintime onset onsettime from",
    "end": "end endtime tend timeend endtimestamp stop stoptime stoptimestamp finish offset "
    "offsettime to",
    "label": LABEL,
}
DETECTION_COLUMNS = SEGMENT_COLUMNS | {"score": "score confidence conf probability prob"}
