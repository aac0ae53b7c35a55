// The mark on a session's row in the sidebar, while it is cut or is about to be continued.

/** @param {DshRecovery.Kit} kit @param {DshRecovery.Translate} t @param {() => DshRecovery.Polled} useStatus */
export function mark({ h, ui }, t, useStatus) {
  /** @param {{sessionId: string}} props */
  return function Mark({ sessionId }) {
    /** @type {InterruptedResume.Decision[]} */
    const decisions = useStatus().value?.decisions ?? []
    const verdict = decisions.find((each) => each.sessionId === sessionId)
    if (!verdict || !(verdict.cut || verdict.dueInMs !== null) || verdict.handled) return null
    const label = t(verdict.dueInMs === null ? 'sidebar.mark' : 'sidebar.markComing')
    return h('span', { className: 'interrupted-resume-icon', role: 'img', 'aria-label': label, title: label },
      h(ui.IconWarningOutlineRegular, { size: 14 }))
  }
}
