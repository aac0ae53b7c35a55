// The banner above the composer of a cut or failed session. It shows the countdown, or says why there is none.

const POLL_MS = 2000
const TICK_MS = 250

/** The time left in a countdown, such as "2 min 5 s". @param {DshRecovery.Translate} t @param {number} seconds */
function clock(t, seconds) {
  const amounts = { hours: Math.floor(seconds / 3600), minutes: Math.floor(seconds / 60) % 60, seconds: seconds % 60 }
  return Object.entries(amounts).filter(([, n]) => n).map(([unit, n]) => t(`time.${unit}`, { n })).join(' ')
}

/** @param {DshRecovery.Kit} kit @param {DshRecovery.Translate} t @param {() => Promise<void>} refreshMarks */
export function banner(kit, t, refreshMarks) {
  const { h, React, ui } = kit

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

  /** @param {InterruptedResume.Decision} verdict */
  function headline({ claimedAs, failed, cut, turn }) {
    if (claimedAs === 'hand-over') return t('banner.handedOver')
    return t(failed ? 'banner.failedTurn' : cut === 'turn' ? 'banner.cutTurn' : 'banner.cutBackground', { turn })
  }

  /** @param {InterruptedResume.Decision} verdict */
  function explanation(verdict) {
    const { code, dueInMs } = verdict
    if (verdict.claimedAs === 'hand-over') return t('banner.handedOverMore')
    if (code === 'error') return t(verdict.failed === 'passing' ? 'banner.errorKey' : 'banner.lastingError') // the chat shows the error itself
    if (dueInMs === null || code === 'outage') return verdict.outlook // nobody knows how long an outage lasts
    return [h(Countdown, { key: 'countdown', verdict }), code === 'vetoed' || code === 'refused' ? ` ${verdict.outlook}` : '']
  }

  /** @param {{sessionId: string}} props */
  function Banner({ sessionId }) {
    const poll = React.useMemo(() => kit.poll('interrupted-resume/verdict', POLL_MS, { sessionId }), [])
    const verdict = poll.use().value
    const [busy, setBusy] = React.useState(false)
    const [failure, setFailure] = React.useState('')
    if (!verdict?.cut && !verdict?.failed) return null

    /** @param {string} route @param {object} more */
    async function act(route, more = {}) {
      if (busy) return
      setBusy(true)
      setFailure('')
      await kit.post(`interrupted-resume/${route}`, { sessionId, turn: verdict.turn, ...more })
        .catch((error) => error.code === 'moved-on' || setFailure(error.message))
      await Promise.all([poll.refresh(), refreshMarks()])
      setBusy(false)
    }

    const force = verdict.code === 'vetoed' // the banner shows the objection, so a click knowingly overrides it
    const continueLabel = verdict.claimedAs === 'hand-over' ? 'banner.continueHere' : force ? 'banner.continueAnyway' : 'banner.continueNow'
    const button = { size: 'sm', disabled: busy }
    return h('section', { className: 'dsh-recovery-dock interrupted-resume-banner', 'aria-label': t('title') },
      h(ui.IconWarningOutlineRegular, { size: 16, className: 'interrupted-resume-icon' }),
      h('div', { className: 'interrupted-resume-text' },
        h('div', { role: 'status' }, headline(verdict)),
        h('div', { className: 'dsh-recovery-muted' }, explanation(verdict)),
        failure && h('div', { role: 'alert', className: 'interrupted-resume-failure' }, failure)),
      verdict.canContinue && h('div', { className: 'interrupted-resume-actions' },
        verdict.dueInMs !== null && h(ui.Button, { ...button, variant: 'outline', onClick: () => act('skip') }, t('banner.skip')),
        h(ui.Button, { ...button, variant: verdict.dueInMs === null ? 'outline' : 'primary', onClick: () => act('continue', { force }) },
          t(continueLabel))))
  }

  /** @param {{session: {sessionId: string, blank: boolean, running: boolean}}} props */
  return ({ session }) =>
    session.blank || session.running ? null : h(Banner, { key: session.sessionId, sessionId: session.sessionId })
}
