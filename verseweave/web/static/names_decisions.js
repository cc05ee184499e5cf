// A name's decisions are {approved, rejected}: two lists of forms. An operation returns new ones.

const removeForm = ({ approved, rejected }, form) => ({
  approved: approved.filter((otherForm) => otherForm !== form),
  rejected: rejected.filter((otherForm) => otherForm !== form),
});

function addForm(decided, status, form) {
  const otherForms = removeForm(decided, form);
  return { ...otherForms, [status]: [form, ...otherForms[status]] };
}

// `label` describes the operation in a conflict, and `apply` computes it on any decisions.
export const createApproval = (form) => ({
  label: `Approve ${form}`,
  apply: (decided) => addForm(decided, "approved", form),
});
export const createRejection = (form) => ({
  label: `Reject ${form}`,
  apply: (decided) => addForm(decided, "rejected", form),
});
export const createWithdrawal = (form) => ({
  label: `Withdraw ${form}`,
  apply: (decided) => removeForm(decided, form),
});
export const createReplacement = (label, decided) => ({ label, apply: () => decided });

export const isSameDecision = (first, second) =>
  JSON.stringify([first.approved, first.rejected]) ===
  JSON.stringify([second.approved, second.rejected]);
