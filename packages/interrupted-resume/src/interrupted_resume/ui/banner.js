// Above the composer: why this session is unfinished and what can be done, and which others are about to be continued.

const POLL_MS = 2000
const TICK_MS = 250
const OTHERS_NAMED = 3
const HANDING_OVER = 'checkpoint-resume'

/** The time left in a countdown, such as "2 min 5 s". @param {DshRecovery.Translate} t @param {number} seconds */
function clock(t, seconds) {
  const amounts = { hours: Math.floor(seconds / 3600), minutes: Math.floor(seconds / 60) % 60, seconds: seconds % 60 }
  return Object.entries(amounts).filter(([, n]) => n).map(([unit, n]) => t(`time.${unit}`, { n })).join(' ')
}

/** @param {DshRecovery.Kit} kit @param {DshRecovery.Translate} t @param {ReturnType<DshRecovery.Kit['poll']>} overview */
export function banner(kit, t, overview) {
  const { h, React, ui } = kit

  /** @param {InterruptedResume.Decision} verdict @param {string} action */
  async function carryOut({ sessionId, turn }, action) {
    if (action === 'hand-over') return kit.openSession((await kit.post(`${HANDING_OVER}/resume`, { sessionId })).newSessionId)
    if (action === 'always') return kit.post('interrupted-resume/continue-after-errors')
    if (action === 'skip') return kit.post('interrupted-resume/skip', { sessionId, turn })
    return kit.post('interrupted-resume/continue', { sessionId, turn, force: action === 'continue-anyway' })
  }

  /** @param {{verdict: InterruptedResume.Decision}} props */
  function Countdown({ verdict }) {
    const deadline = React.useMemo(() => performance.now() + (verdict.dueInMs ?? 0), [verdict])
    const [, tick] = React.useState(0)
    React.useEffect(() => {
      const timer = setInterval(() => tick(performance.now()), TICK_MS)
      return () => clearInterval(timer)
    }, [])
    const seconds = Math.ceil((deadline - performance.now()) / 1000)
    // A timer's role keeps screen readers from announcing every second.
    return h('span', { role: 'timer' }, seconds > 0 ? t('banner.countdown', { time: clock(t, seconds) }) : t('banner.continuing'))
  }

  /** @param {{ids: string[], useSessions: Function}} props */
  function Others({ ids, useSessions }) {
    const sessions = useSessions((/** @type {any} */ all) => all.byId)
    return h('div', { className: 'interrupted-resume-others' },
      h('span', null, t('banner.others', { n: ids.length })),
      ...ids.filter((id) => sessions[id]).slice(0, OTHERS_NAMED).map((id) =>
        h('button', { type: 'button', onClick: () => kit.openSession(id) }, sessions[id].title || id)))
  }

  /** @param {{sessionId: string, others: any, useProjection: Function}} props */
  function Own({ sessionId, others, useProjection }) {
    // A newer dsh has its own Continue button, after some errors. This is what shows it.
    const dshOffersContinue = typeof useProjection('conversationContinuation') === 'number'
    const poll = React.useMemo(() => kit.poll('interrupted-resume/verdict', POLL_MS, { sessionId }), [])
    /** @type {InterruptedResume.Decision | undefined} */
    const verdict = poll.use().value
    const status = kit.status.use()
    const [busy, setBusy] = React.useState(false)
    const [failure, setFailure] = React.useState('')
    if (!verdict?.banner) return alone(others)
    const { headline, isCalm, countsDown, explanation, command, actions } = verdict.banner

    const act = async (/** @type {string} */ action) => {
      if (busy) return
      setBusy(true)
      setFailure('')
      await carryOut(verdict, action).catch((error) => error.code === 'moved-on' || setFailure(error.message))
      await Promise.all([poll.refresh(), overview.refresh()])
      setBusy(false)
    }

    const canHandOver = status?.plugins.some(({ name, problem, rival }) => name === HANDING_OVER && !problem && !rival)
    const offered = actions.filter(({ name }) => (name !== 'hand-over' || canHandOver) && (name !== 'continue' || !dshOffersContinue))
    return h('section', { className: 'dsh-recovery-dock interrupted-resume-banner', 'aria-label': t('title') },
      !isCalm && h(ui.IconWarningOutlineRegular, { size: 16, className: 'interrupted-resume-icon' }),
      h('div', { className: 'interrupted-resume-text' },
        h('div', { role: 'status' }, headline),
        h('div', { className: 'dsh-recovery-muted' }, countsDown && h(Countdown, { verdict }), countsDown && explanation && ' ', explanation),
        command && h('code', null, `${status?.command ?? 'dsh-recovery'} ${command}`),
        failure && h('div', { role: 'alert', className: 'interrupted-resume-failure' }, failure)),
      offered.length > 0 && h('div', { className: 'interrupted-resume-actions' }, offered.map(({ name, label }) => h(ui.Button, {
        key: name, size: 'sm', disabled: busy, variant: countsDown && name !== 'skip' ? 'primary' : 'outline', onClick: () => act(name),
      }, label))),
      others)
  }

  /** @param {any} others */
  const alone = (others) => others && h('section', { className: 'dsh-recovery-dock', 'aria-label': t('banner.othersTitle') }, others)

  /** @param {{session: {sessionId: string, blank: boolean, running: boolean}, useSessions: Function, useProjection: Function}} props */
  return function Banner({ session: { sessionId, blank, running }, useSessions, useProjection }) {
    /** @type {InterruptedResume.Decision[]} */
    const decisions = overview.use().value?.decisions ?? []
    const ids = decisions.filter((each) => each.dueInMs !== null && each.sessionId !== sessionId).map((each) => each.sessionId)
    const others = ids.length ? h(Others, { ids, useSessions }) : null
    return blank || running ? alone(others) : h(Own, { key: sessionId, sessionId, others, useProjection })
  }
}
