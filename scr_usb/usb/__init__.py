"""Everything that touches semilearn."""

import warnings

# semilearn imports a timm module by its old name, which no user of ours can mend.
warnings.filterwarnings("ignore", "Importing from timm", FutureWarning)
