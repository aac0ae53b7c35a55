// The section in Settings.

/** @type {Record<string, string>} */
const DOTS = { running: 'done', 'dry-run': 'warning', 'standing-down': 'warning', off: 'idle' }

/** @param {DshRecovery.Kit} kit @param {DshRecovery.Translate} translate @param {ReturnType<DshRecovery.Kit['poll']>} overview */
export function settings({ h, React, ui, post }, translate, overview) {
  /** @type {DshRecovery.Translate} */
  const t = (key, values) => translate(`settings.${key}`, values)

  /** In the browser's time zone. @param {number | string} time */
  const local = (time) => new Date(time).toLocaleString(translate('locale'))

  /** @param {string} key @param {...any} content */
  const part = (key, ...content) => h('section', { 'aria-label': t(key) }, h('h3', null, t(key)), ...content)

  /** @param {string} key */
  const muted = (key) => h('p', { className: 'dsh-recovery-muted' }, t(key))

  /** @param {string[]} columns @param {any[][]} rows */
  const table = (columns, rows) => h('table', null,
    h('thead', null, h('tr', null, ...columns.map((key) => h('th', { scope: 'col' }, t(key))))),
    h('tbody', null, ...rows.map((cells) => h('tr', null, ...cells.map((cell) => h('td', null, cell))))))

  /** @param {any} status */
  function state({ state, reason }) {
    return h('div', { className: 'interrupted-resume-state', role: 'status' },
      h(ui.StateDot, { state: DOTS[state] }),
      h('strong', null, translate(`state.${state}`)),
      h('span', { className: 'dsh-recovery-muted' }, reason || translate('because.running')))
  }

  /** @param {any} status */
  function figures({ ledgerCount, config, figures }) {
    const items = [
      ['continued', ledgerCount],
      ['window', figures.window],
      ['quiet', figures.quiet],
      ['cap', config.maxAttemptsPerSession],
    ]
    return h('dl', null, ...items.map(([key, value]) => h('div', null, h('dt', null, t(key)), h('dd', null, value))))
  }

  /** Undoes the banner's "Always retry". @param {{isOn: boolean}} props */
  function Retry({ isOn }) {
    const [failure, setFailure] = React.useState('')
    const onChange = () => post('interrupted-resume/continue-after-errors', { on: !isOn })
      .then(() => '', (error) => error.message).then(setFailure).then(overview.refresh)
    return h('div', null,
      h('label', null, h('input', { type: 'checkbox', checked: isOn, onChange }), ' ', t('retry')),
      failure && h('p', { role: 'alert', className: 'interrupted-resume-failure' }, failure))
  }

  /** @param {any} status @param {(sessionId: string) => string} titleOf */
  function details(status, titleOf) {
    const name = (/** @type {string} */ id) => h('span', { title: id }, titleOf(id))
    /** @type {InterruptedResume.Decision[]} */
    const decisions = status.decisions
    const cut = decisions.filter((each) => each.cut)
    const ended = decisions.filter((each) => !each.cut && each.ending !== 'completed' && !['running', 'subagent', 'fork'].includes(each.code))
    // A line about a session begins with its id.
    const log = status.log.map((/** @type {any} */ { time, text }) => `[${local(time)}] ${text.replace(/^\S+/, titleOf)}`)
    const handled = status.ledger.map((/** @type {any} */ entry) =>
      [name(entry.sessionId), entry.attempts, entry.lastTurn, local(entry.at)])
    /** @param {string} key @param {InterruptedResume.Decision[]} listed */
    const outlooks = (key, listed) =>
      listed.length > 0 && part(key, table(['session', 'outlook'], listed.map((each) => [name(each.sessionId), each.outlook])))
    return [
      state(status),
      figures(status),
      h(Retry, { isOn: status.continuesAfterErrors }),
      outlooks('stillCut', cut),
      outlooks('ended', ended),
      part('handled', handled.length ? table(['session', 'attempts', 'turn', 'time'], handled) : muted('noneHandled')),
      part('log', log.length
        ? h('div', { className: 'interrupted-resume-log', tabIndex: 0 }, h('pre', null, log.join('\n')))
        : muted('noLog')),
      part('folder', h('code', null, status.stateDir)),
    ]
  }

  /** @param {{useSessions: (select: (sessions: any) => any) => any}} props */
  return function Settings({ useSessions }) {
    const { value, error } = overview.use()
    const sessions = useSessions((all) => all.byId)
    const titleOf = (/** @type {string} */ id) => sessions[id]?.title || id
    return h('div', { className: 'interrupted-resume-settings' },
      h('h2', null, translate('title')),
      muted('intro'),
      error && h('p', { role: 'alert', className: 'interrupted-resume-failure' }, t('unavailable', { error: error.message })),
      ...(value ? details(value, titleOf) : []))
  }
}
