from plylens.cli import main

raise SystemExit(main())
