//! Lost work and rewritten history, in git and at its hosts.

use super::Entry;
use crate::workspace::families::{Family, Hazard};

pub(super) static ENTRIES: &[Entry] = &[
    Entry {
        hazard: Hazard {
            family: Family::Git,
            name: "discard-changes",
            reason: "It throws away uncommitted changes, which git cannot bring back.",
            safer: "Run `git stash` to set the changes aside, or undo only your own edits.",
            is_catastrophic: false,
        },
        commands: &[
            "git reset --hard|--merge",
            "git checkout -f|--force",
            "git checkout * -- !--ours|--theirs",
            "git checkout ... <path> !-b|-B|-p|--ours|--theirs|--orphan|--track",
            "git checkout * * !-b|-B|-p|-t|--ours|--theirs|--orphan|--track",
            "git checkout --pathspec-from-file",
            "git switch -f|--force|--discard-changes",
            "git restore !-S|--staged|-p|--patch|--ours|--theirs",
            "git restore -W|--worktree",
            "git rm -f|--force !--cached|-n",
            "git rm . -r !--cached|-n",
            "git checkout-index -f|--force",
            "git read-tree --reset -u",
            "git worktree remove -f|--force",
            "git submodule deinit -f|--force",
            "git submodule foreach ~reset--hard|gitclean|checkout.|checkout--",
            "hg revert -C|--no-backup|-a|--all",
            "hg update|up -C|--clean",
            "svn revert",
        ],
    },
    Entry {
        hazard: Hazard {
            family: Family::Git,
            name: "delete-untracked",
            reason: "It deletes untracked files, of which git has no copy.",
            safer: "List them with `git clean -n`, and delete by name those that you made.",
            is_catastrophic: false,
        },
        commands: &[
            "git clean !-n|-i|--interactive",
            "hg purge|clean !-p|--print",
        ],
    },
    Entry {
        hazard: Hazard {
            family: Family::Git,
            name: "delete-local-ref",
            reason: "It deletes or moves a branch, a tag or a stash that may hold the only copy \
                     of some work.",
            safer: "Use `git branch -d`, which refuses to lose commits, and leave tags and \
                    stashes in place.",
            is_catastrophic: false,
        },
        commands: &[
            "git branch -D",
            "git branch -d|--delete -f|--force",
            "git branch <shared-branch> -f|--force",
            "git checkout -B=<shared-branch> * *",
            "git stash drop|clear",
            "git tag -d|--delete",
            "git update-ref -d",
            "git update-ref *heads/main|*heads/master",
        ],
    },
    Entry {
        hazard: Hazard {
            family: Family::Git,
            name: "force-push",
            reason: "It overwrites commits on the remote, including other people's.",
            safer: "Push to a branch of your own, with `--force-with-lease` if you rebased it.",
            is_catastrophic: false,
        },
        commands: &[
            "git push -f|--force|--mirror !-n",
            "git push ... +* !-n",
            "git push * ... <shared-branch> --force-with-lease !-n",
            "git push --force-with-lease --all|--tags !-n",
        ],
    },
    Entry {
        hazard: Hazard {
            family: Family::Git,
            name: "delete-remote-ref",
            reason: "It deletes a branch or a tag on the remote, for everyone.",
            safer: "Leave it, and tell the user that it can be deleted.",
            is_catastrophic: false,
        },
        commands: &["git push -d|--delete|--prune !-n", "git push ... :* !-n"],
    },
    Entry {
        hazard: Hazard {
            family: Family::Git,
            name: "rewrite-history",
            reason: "It rewrites the repository's history, or removes the means to recover lost \
                     commits.",
            safer: "Work in a fresh clone, or undo a commit with `git revert`.",
            is_catastrophic: false,
        },
        commands: &[
            "git filter-branch|filter-repo !--analyze",
            "git-filter-repo|bfg !--analyze|--version",
            "java bfg*.jar|*/bfg*.jar",
            "git reflog expire|delete|drop !-n",
            "git gc --prune=now|all",
            "git prune !-n",
            "git lfs migrate import|export",
            "hg strip",
        ],
    },
    Entry {
        hazard: Hazard {
            family: Family::Git,
            name: "delete-at-git-host",
            reason: "It deletes or gives away something at the git host, for everyone who uses \
                     it.",
            safer: "Tell the user what should go, and let them remove it.",
            is_catastrophic: false,
        },
        commands: &[
            "gh|glab|tea repo|repos|project delete|archive|transfer",
            "gh|glab|tea release|issue|gist|run|secret|variable|label delete|delete-asset|remove",
            "gh|glab ssh-key|gpg-key|deploy-key|codespace|ci|mr|schedule delete",
            "gh repo deploy-key delete",
            "gh repo sync --force",
            "gh pr merge --admin",
            "gh|glab api -X|--method=delete !*/reactions/*|*/labels/*|*/comments/*",
            "git delete",
            "tool: ... delete repository|repo",
            "curl ... <git-host> -X|--request=delete",
        ],
    },
];
