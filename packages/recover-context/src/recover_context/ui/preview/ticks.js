// The user's ticks on a view: how each row stands, the totals, and the request that they make. Pure.
// What a row is, how it starts and what its tick means is decided in `surfaces/view/`.

/** @param {Rewind.Row} row */
export const keyOf = (row) => row.key ?? row.path

/** @param {Rewind.Group} group */
export const isQuestion = (group) => group.ticked === null

/**
 * Null for a question that is not answered yet. A path that the user chose to keep stays kept if it changes group.
 * @param {Rewind.Ticks} ticks @param {Rewind.Group} group @param {Rewind.Row} row
 */
export const isTicked = (ticks, group, row) =>
  ticks[group.id]?.get(keyOf(row)) ?? (Object.values(ticks).some((others) => others.get(keyOf(row)) === false) ? false : group.ticked)

/** @param {Rewind.Ticks} ticks @param {Rewind.Group} group @param {Rewind.Row[]} rows @param {boolean} ticked @returns {Rewind.Ticks} */
export const withTicks = (ticks, group, rows, ticked) =>
  ({ ...ticks, [group.id]: new Map([...ticks[group.id] ?? [], ...rows.map((row) => /** @type {const} */ ([keyOf(row), ticked]))]) })

/** For a new plan: a yes to a question was about content that may have changed since. @param {Rewind.Group[]} groups @param {Rewind.Ticks} ticks @returns {Rewind.Ticks} */
export const withoutYeses = (groups, ticks) => ({
  ...ticks,
  ...Object.fromEntries(groups.filter(isQuestion).map(({ id }) => [id, new Map([...ticks[id] ?? []].filter(([, yes]) => !yes))])),
})

/** @param {Rewind.View} view @param {Rewind.Ticks} ticks @param {string[]} unanswered */
export function tally(view, ticks, unanswered) {
  const totals = { ...view.tally }
  /** The rows still to answer, by their kind of group. @type {Record<string, number>} */
  const open = {}
  for (const kind of unanswered) open[kind] = (open[kind] ?? 0) + 1
  let any = totals.unlisted > 0 || Boolean(view.git?.ticked)
  for (const group of view.groups) {
    for (const row of group.rows) {
      const ticked = isTicked(ticks, group, row)
      const total = ticked && row.action ? row.countedAs : row.leftAs ?? group.leftAs ?? (ticked === false && row.action ? 'kept' : null)
      if (total) totals[total] += row.files
      if (ticked === null) open[group.kind] = (open[group.kind] ?? 0) + 1
      any ||= Boolean(ticked ? row.action : row.leftAs)
    }
  }
  return { totals, open: Object.entries(open), any }
}

/** The request names only the paths where the user's ticks differ from the plan, so it stays small. @param {Rewind.View} view @param {Rewind.Ticks} ticks @param {string[]} include */
export function requestFor({ groups, request }, ticks, include = []) {
  /** @param {Rewind.Group} group @param {boolean} wanted */
  const pathsOf = (group, wanted) => group.rows.filter((row) => Boolean(row.action && isTicked(ticks, group, row)) === wanted).flatMap((row) => row.paths ?? [row.path])
  const ticked = groups.flatMap((group) => pathsOf(group, true))
  const needed = new Set(ticked.flatMap(foldersAbove))
  /** @param {string} field */
  const named = (field) => groups.flatMap((group) => [true, false].flatMap((wanted) => (wanted ? group.on : group.off) === field
    ? [...pathsOf(group, wanted), ...group.folders.filter((folder) => needed.has(folder) === wanted)]
    : []))
  const exclude = named('exclude')
  // Excluding a folder covers all below it, so what is ticked in there has to be named.
  const covering = new Set(exclude.filter((path) => needed.has(path)))
  const covered = groups.filter(({ on }) => !on).flatMap((group) => [...pathsOf(group, true), ...group.folders.filter((folder) => needed.has(folder))])
    .filter((path) => foldersAbove(path).some((folder) => covering.has(folder)))
  return { ...request, include: [...include, ...named('include'), ...covered], exclude, leftovers: named('leftovers') }
}

/** The rows that go back except for some hunks, with their groups. @param {Rewind.Group[]} groups @param {Rewind.Ticks} ticks @param {Rewind.KeptHunks} hunks */
const inPart = (groups, ticks, hunks) => groups.flatMap((group) =>
  group.rows.filter((row) => Object.hasOwn(hunks, row.path) && hunks[row.path].length && isTicked(ticks, group, row)).map((row) => ({ group, row })))

/** @param {Rewind.Group[]} groups @param {Rewind.Ticks} ticks @param {Rewind.KeptHunks} hunks */
export const hunksToKeep = (groups, ticks, hunks) => inPart(groups, ticks, hunks).flatMap(({ row: { path } }) => hunks[path].map((id) => ({ path, id })))

/** For a new plan, whose hunks are others: a file of which the user kept a part stays whole. @param {Rewind.Group[]} groups @param {Rewind.Ticks} ticks @param {Rewind.KeptHunks} hunks */
export const withoutParts = (groups, ticks, hunks) => inPart(groups, ticks, hunks).reduce((all, { group, row }) => withTicks(all, group, [row], false), ticks)

/** @param {string} path */
const foldersAbove = (path) => [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index))
