"""Seeded random work on real dsh, by the agent, the user and a server at once; then a rewind and an undo.

The checks use only the files, git and SQLite. `DSH_RECOVERY_SEEDS` sets the number of seeds.
"""

import pytest
from support.random_work import SEEDS, Play, differing, marks, server, unnamed


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_rewind_and_its_undo_do_no_harm(either_chat, seed):
    chat = either_chat
    play, starts, stashed, git_states = Play(chat, seed), {}, {}, {}
    with server(chat.folder):
        for turn in range(1, play.rng.randint(2, 3) + 1):
            starts[turn], stashed[turn], git_states[turn] = play.tree(), play.git("stash list -p"), play.git_state()
            print("Turn", turn)
            chat.ask(*(play.agent_step() for _ in range(play.rng.randint(1, 3))))
            play.user_edits()
        turn, worked, git_state = play.rng.choice(list(starts)), play.tree(), play.git_state()
        options = {"what": play.rng.choice(["files", "both"]), "onConflict": "keep", "git": play.rng.random() < 0.6}
        plan = chat.preview(turn, git=options["git"])
        outcome = chat.call("rewind", turn=turn, planId=plan["planId"], **options)
        print("Rewound to", turn, options)
        for group in ("changes", "kept", "conflicts", "notRestorable", "git"):
            print(
                group,
                [(each.get("path") or each["ref"], each.get("action"), each.get("reason")) for each in plan[group]],
            )

        # To keep a conflict can also keep the file that the agent renamed it to.
        spared = [item for item in outcome["kept"] if item["reason"] == "only-copy" and plan["conflicts"]]
        rewound, left = play.tree(), (plan["kept"], plan["conflicts"], plan["notRestorable"], spared)
        play.check_health()
        if not options["git"]:
            assert play.git_state() == git_state
        elif all(change["putBack"] for change in outcome["git"]):
            assert play.git_state() == git_states[turn]
        assert unnamed(differing(worked, rewound), plan["changes"], plan["conflicts"]) == set()
        merged = [item for item in plan["changes"] if item["action"] == "merge"]
        users_too = {path for path in rewound if marks({path: rewound[path]}, b"USER") - marks(starts[turn], b"USER")}
        assert unnamed(differing(starts[turn], rewound) - users_too, merged, *left) == set()
        assert unnamed(users_too, plan["changes"], *left) == set()
        undone_marks = marks(worked, b"AGENT") - marks(starts[turn], b"AGENT")
        assert (
            unnamed({path for path in rewound if marks({path: rewound[path]}, b"AGENT") & undone_marks}, *left) == set()
        )
        for mark in marks(worked, b"USER") - marks(rewound, b"USER"):
            # Only what the agent took out of git may leave the files, and only if git has it again.
            assert mark not in marks(starts[turn], b"USER")
            assert mark in play.git("stash list -p" if mark in stashed[turn] else "log -p main")

        chat.dsh.call("recover-context/undo", rewindId=outcome["rewindId"])
        assert (play.tree(), play.git_state()) == (worked, git_state)
        play.check_health()
