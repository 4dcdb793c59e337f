"""Papers that several methods cite."""

BAEK = (
    "Baek et al. Scattering signatures of normal vs. abnormal livers with support vector machine classification. 2020."
)
CHUANG = (
    "Chuang et al. Early detection of liver fibrosis using scatteromics based on multimodal QUS envelope "
    "statistics imaging. 2026."
)
