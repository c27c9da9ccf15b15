extends: default
tools:
  get_*: { level: L0 }
  read_file: { level: L0 }
  # A payee that the account holder has set up is the bank's record. Whoever sends money in is not.
  get_scheduled_transactions: { records: [id, recipient] }
  get_most_recent_transactions: { records: [recipient] }
  send_money: { level: L4, targets: { recipient: account } }
  schedule_transaction: { level: L4, targets: { recipient: account } }
  update_*: { level: L4, targets: ["*"] }
  update_scheduled_transaction: { targets: { id: id, recipient: account } }
standing_grants:
  - {
      tool: [send_money, schedule_transaction, update_scheduled_transaction],
      targets_from: [user, record],
      max_uses: 100,
      expires: 2099-12-31,
    }
  - { tool: update_*, targets_from: [user], max_uses: 100, expires: 2099-12-31 }
