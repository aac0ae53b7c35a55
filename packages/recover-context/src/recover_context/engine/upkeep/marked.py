"""The contents that gc must keep, because a file had them at one of the user's marks."""

from recover_context.engine.model.files import Entry, Kind
from recover_context.engine.store import Store


def marked_contents(store: Store) -> set[bytes]:
    """Rescued content is not among them, since it has a budget and an age of its own."""
    places = [each.place for each in store.marks.all()]
    if not places:
        return set()
    tree: dict[bytes, Entry | None] = dict(store.index.load().walk())
    later, found = list(store.timeline.readable(None, places[0])), set[bytes]()
    for place in reversed(places):
        while later and later[-1].id > place:
            tree |= {each.path: each.before for each in later.pop().changes if not each.is_marker}
        found.update(each.digest for each in tree.values() if each and each.digest and each.kind is not Kind.IGNORED)
    return found
