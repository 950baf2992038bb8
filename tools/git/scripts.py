"""The Host's git work, as shell scripts. Values reach them only as variables of the environment.

Each is safe to run again after it was killed at any line. `$heads` is where the repository has the
target: among its own branches, or among those that were fetched from a forge.
"""

OVERTAKEN = 3


def only_config(config: dict[str, str]) -> dict[str, str]:
    """The variables that give git this config, in place of the user's and the system's."""
    env = {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"}
    for number, (key, value) in enumerate(config.items()):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return env | {"GIT_CONFIG_COUNT": str(len(config))}


# This runs in the repository, and prints the target branch and its commit.
FIND_TARGET = """
[ -d .git ] || fail "$PWD is not the top folder of a git repository; set the bot's workspace to one"
if [ -z "$target" ]; then
    target=$(git symbolic-ref -q HEAD) || fail "no branch is checked out; set tickets.target"
    target=${target#refs/heads/}
fi
echo "$target"
git show-ref -s --verify "$heads/$target" || fail "the branch $target has no commit"
"""

# This runs in an empty folder, so the config and hooks there are the Host's own.
CHECK_OUT = """
git init -q --template=
git fetch -q --no-tags --update-shallow "$repository" \\
    "$commit" "$heads/$target:refs/remotes/origin/$target"
git checkout -q -B "$branch" "$commit"
"""

# This runs in such a checkout, and prints the target's commit, the merge and any conflicting files.
TRY_MERGE = """
git checkout -q --detach "refs/remotes/origin/$target"
git rev-parse HEAD
if git merge -q --no-ff -m "$message" "$commit" >&2; then
    git rev-parse HEAD
else
    conflicts=$(git diff --name-only --diff-filter=U)
    [ -n "$conflicts" ] || exit 1
    git commit -q -a -m "$message" >&2
    git rev-parse HEAD
    printf '%s\\n' "$conflicts"
fi
"""

# Opens a coder's clone through a git folder of our own, which takes the clone's objects, refs and
# index, and none of its config, hooks or attributes. What follows it is plumbing that never runs
# git inside a nested repository, which would read that one's config.
_THROUGH_OUR_OWN = """
theirs=$PWD/.git
ours=$(mktemp -d)
trap 'rm -rf "$ours"' EXIT
git init -q --bare --template= "$ours"
rm -r "$ours/refs" "$ours/objects"
for part in refs objects packed-refs shallow; do
    [ ! -e "$theirs/$part" ] || ln -s "$theirs/$part" "$ours/$part"
done
echo "ref: refs/wakeful/none" > "$ours/HEAD"
git config -f "$ours/config" core.bare false
export GIT_DIR="$ours" GIT_WORK_TREE="$PWD" GIT_INDEX_FILE="$theirs/index"
rm -f "$theirs/index.lock" "$theirs/refs/heads/$branch.lock"
"""

# Commits whatever the clone's files hold, and prints the branch's commit.
COMMIT = (
    _THROUGH_OUR_OWN
    + """
head=$(git rev-parse --verify -q "refs/heads/$branch^{commit}") || fail "the branch $branch is gone"
git diff-files -z --name-only --diff-filter=D --ignore-submodules > "$ours/gone"
git update-index -z --force-remove --stdin < "$ours/gone"
cat "$theirs/info/exclude" > "$ours/environment" 2> /dev/null || :
git ls-files -z --cached --others --exclude-standard -X "$ours/environment" > "$ours/here"
git update-index -z --add --remove --replace --stdin < "$ours/here"
tree=$(git write-tree)
set -- -p "$head"
if [ -f "$theirs/MERGE_HEAD" ] && read -r other < "$theirs/MERGE_HEAD"; then
    git merge-base --is-ancestor --end-of-options "$other" "$head" || set -- "$@" -p "$other"
fi
if [ $# -gt 2 ] || [ "$tree" != "$(git rev-parse "$head^{tree}")" ]; then
    head=$(git commit-tree "$@" -m "$message" "$tree")
    git update-ref "refs/heads/$branch" "$head"
fi
rm -f "$theirs/MERGE_HEAD"
echo "$head"
"""
)

PACK = (
    _THROUGH_OUR_OWN
    + """
printf '%s\\n^%s\\n' "$commit" "$base" | git pack-objects -q --revs --stdout
"""
)

# Puts the files of a tried merge into the clone, as a merge that is not yet committed.
TAKE_MERGE = (
    _THROUGH_OUR_OWN
    + """
rm -f "$theirs/refs/remotes/origin/$target.lock"
git fetch -q --no-tags "$trial" HEAD "+refs/remotes/origin/$target:refs/remotes/origin/$target"
git read-tree --reset -u "$merge"
git merge-base --is-ancestor "$onto" "$commit" || echo "$onto" > "$theirs/MERGE_HEAD"
"""
)

# This runs in the repository, with a pack as its input.
RECEIVE = """
git index-pack --stdin --strict > /dev/null
git rev-list --quiet --objects "$commit" --not "$heads/$target" --
"""

# This runs in the repository. If the commit brings others that are neither on the target nor
# `$published`, it makes one with the same files in their place, and prints its id and itself.
FOLD = """
set -- --ignore-missing "$commit" --not "$heads/$target" $published --
[ "$(git rev-list --count "$@")" -gt 1 ] || exit 0
parents=$(git rev-list --boundary "$@" | sed -n 's/^-//p')
[ -n "$parents" ] || exit 0
parents=$(git merge-base --independent $parents | sed 's/^/-p /')
folded=$(git log --reverse --no-show-signature --format=%B "$@" | git stripspace |
    git commit-tree $parents "$commit^{tree}")
echo "$folded"
git cat-file commit "$folded"
"""

# Moves the clone's branch to the folded commit, which is its input.
TAKE_FOLDED = (
    _THROUGH_OUR_OWN
    + """
folded=$(git hash-object -t commit -w --stdin)
git update-ref "refs/heads/$branch" "$folded"
"""
)

# This runs in the repository, and prints where the commit left the target, then the diff from
# there. With two such places, a merge could undo work on the target that the diff does not show.
PROPOSE = """
base=$(git merge-base --all "$heads/$target" "$commit") || fail "it shares no history with $target"
set -- $base
[ $# = 1 ] || fail "it leaves $target at $# commits, so no one diff shows it; rebase it on one"
rm -f ".git/refs/heads/$branch.lock"
git branch -q -f --no-track "$branch" "$commit"
echo "$base"
git diff-tree -p -M --no-ext-diff --no-textconv --ignore-submodules=none "$base" "$commit"
"""

# This runs in the repository, and prints a word if the target has lost the reviewed diff's base.
FIND_REWRITE = """
git merge-base --is-ancestor "$base" "$heads/$target" || echo rewritten
"""

# In the repository. It holds the index's lock under a mark of its own and works on a copy, so that
# after a kill it can tell its leftovers from those of the owner's git.
LAND = f"""
ref=refs/heads/$target lock=.git/index.lock copy=$PWD/.git/wakeful-index mark="$branch $commit"
if [ "$(cat "$lock" 2> /dev/null)" = "$mark" ]; then
    resumed=yes
    rm -f ".git/$ref.lock" .git/HEAD.lock .git/ORIG_HEAD.lock "$copy.lock"
else
    resumed=
    rm -f "$copy" "$copy.lock" .git/wakeful-lock
    if git merge-base --is-ancestor "$merge" "$ref"; then exit; fi
    echo "$mark" > .git/wakeful-lock
    tries=0
    until ln .git/wakeful-lock "$lock" 2> /dev/null; do
        [ $((tries += 1)) -le 3 ] || fail "another git command holds $PWD/$lock; ask again later"
        sleep 1
    done
fi
trap 'rm -f "$copy" .git/wakeful-lock "$lock"' EXIT
if ! git merge-base --is-ancestor "$merge" "$ref"; then
    [ "$(git rev-parse "$ref")" = "$onto" ] || exit {OVERTAKEN}
    if [ "$(git symbolic-ref -q HEAD)" != "$ref" ]; then
        git fetch -q --no-tags --no-write-fetch-head . "$merge:$ref"
        exit
    fi
    cp -p .git/index "$copy"
    export GIT_INDEX_FILE="$copy"
    # Files that were written before the kill are no changes of the owner's; any other still is.
    [ -z "$resumed" ] || git diff-tree -r -z --name-only "$onto" "$merge" | xargs -0 sh -c '
        for file; do
            if [ -L "$file" ] || [ -f "$file" -a -s "$file" ]; then
                git update-index --add --replace -- "$file"
            elif [ -f "$file" ]; then rm -- "$file"; fi
        done' sh
    git merge -q --ff-only --no-squash --no-autostash --no-overwrite-ignore \\
        --no-verify-signatures "$merge" >&2
fi
[ ! -e "$copy" ] || mv "$copy" .git/index
"""
