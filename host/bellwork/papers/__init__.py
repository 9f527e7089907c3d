"""Experiments on the claims of the papers. Each draws on a page, and returns what it found."""

from pathlib import Path

from ..report import Page
from . import bernstein, bishop, heat, sigmoids
from .finding import Finding

__all__ = ["EXPERIMENTS", "Finding", "check_papers"]

EXPERIMENTS = {
    "Bernstein's theorem": bernstein.convergence,
    "Partition of unity and constant area": bernstein.partition,
    "The array solves the heat equation": heat.diffusion,
    "Learning is diffusion reversed": heat.reversal,
    "The sum l(x)": heat.straightening,
    "Sigmoids on the sphere": sigmoids.sphere,
    "More hidden units": sigmoids.more_units,
    "A large network stopped early": sigmoids.stopping_early,
    "Curvature-driven smoothing": bishop.smoothing,
    "The cost of the curvature gradient": bishop.cost,
}


def check_papers(report: str | Path) -> list[Finding]:
    """Run every experiment, and write the plots to the page `report`."""
    page = Page("The claims of Baldi (1990) and Bishop (1993)")
    page.text("Experiments run in floating point on the host, except where the core is named.")
    findings = []
    for heading, experiment in EXPERIMENTS.items():
        page.heading(heading)
        findings.append(finding := experiment(page))
        page.text(f"Claim: {finding.claim}")
        page.text(f"{finding.verdict.capitalize()}. {finding.outcome}")
    page.write(report)
    return findings
