from bmdp_agents.cli import main

raise SystemExit(main())
