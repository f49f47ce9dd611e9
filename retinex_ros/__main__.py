import sys

from retinex_ros.cli.main import main

sys.exit(main())
